//! These functions do arithmetic on vectors of equal length. The result may be of any type that
//! collects numbers.

pub fn add<V: FromIterator<f64>>(a: &[f64], b: &[f64]) -> V {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

pub fn subtract<V: FromIterator<f64>>(a: &[f64], b: &[f64]) -> V {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}
