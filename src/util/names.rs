//! Users choose among alternatives by name. This file defines such choices, and suggests a name for
//! a mistyped one.

/// A choice is one of a few alternatives that users name on the command line and that settings
/// store by that name.
pub trait Choice: Copy + Send + Sync + 'static {
    const ALL: &'static [Self];
    fn name(self) -> &'static str;
    /// Returns a line of help, which may be empty.
    fn about(self) -> &'static str;
}

/// Defines an enum that is a `Choice`. A variant's doc comment is its help.
macro_rules! choices {
    ($(#[$attribute:meta])* pub enum $kind:ident {
        $($(#[doc = $about:literal])* $variant:ident = $name:literal,)+
    }) => {
        $(#[$attribute])*
        #[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
        pub enum $kind {
            $($(#[doc = $about])* #[serde(rename = $name)] $variant,)+
        }

        impl $crate::util::names::Choice for $kind {
            const ALL: &'static [Self] = &[$(Self::$variant),+];

            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }

            fn about(self) -> &'static str {
                match self {
                    $(Self::$variant => concat!($($about),*).trim_ascii(),)+
                }
            }
        }

        /// The default is the first alternative.
        impl Default for $kind {
            fn default() -> Self {
                <Self as $crate::util::names::Choice>::ALL[0]
            }
        }
    };
}
pub(crate) use choices;

/// Returns the remedy for a mistyped name: the nearest known name, or else the whole list.
pub fn suggest<S: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<String> = known
        .into_iter()
        .map(|name| name.as_ref().to_owned())
        .collect();
    let distance =
        |name: &&String| strsim::damerau_levenshtein(&typed.to_lowercase(), &name.to_lowercase());
    match known.iter().min_by_key(distance) {
        Some(nearest) if distance(&nearest) <= 1 + typed.len() / 3 => {
            format!("did you mean `{nearest}`?")
        }
        Some(_) => format!("choose from {}", known.join(", ")),
        None => "leave it out".to_owned(),
    }
}
