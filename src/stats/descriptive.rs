//! This file computes summaries of a sample of numbers.

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Gives the sample standard deviation, which a single value does not have.
pub fn standard_deviation(values: &[f64]) -> Option<f64> {
    if values.len() < 2 {
        return None;
    }
    let centre = mean(values);
    let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
    Some((squares / (values.len() - 1) as f64).sqrt())
}

/// Gives Pearson's correlation of two samples of one size, or 0 if either of them is constant.
pub fn correlation(xs: &[f64], ys: &[f64]) -> f64 {
    let deviations = (covariance(xs, xs) * covariance(ys, ys)).sqrt();
    if deviations > 0.0 {
        covariance(xs, ys) / deviations
    } else {
        0.0
    }
}

fn covariance(xs: &[f64], ys: &[f64]) -> f64 {
    let mean_x = mean(xs);
    let mean_y = mean(ys);
    let products = xs.iter().zip(ys).map(|(x, y)| (x - mean_x) * (y - mean_y));
    products.sum::<f64>() / xs.len() as f64
}
