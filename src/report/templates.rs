//! This file loads and renders the templates of the page and the figures.

use minijinja::{Environment, Value};
use std::sync::LazyLock;

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    // The endings `.xml` and `.html` make the templates escape every value.
    templates
        .add_template("figure.xml", include_str!("templates/figure.svg"))
        .expect("a fixed template");
    templates
        .add_template("page.html", include_str!("templates/page.html"))
        .expect("a fixed template");
    templates
        .add_template(
            "explanation.html",
            include_str!("templates/explanation.html"),
        )
        .expect("a fixed template");
    templates
});

pub fn render(name: &str, values: Value) -> String {
    TEMPLATES
        .get_template(name)
        .and_then(|template| template.render(values))
        .expect("a fixed template")
}
