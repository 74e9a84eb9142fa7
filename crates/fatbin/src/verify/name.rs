//! Kernel names as people write them.

use crate::image::name_of;

/// What a row of a report is called.
#[derive(Clone, Debug)]
pub(super) struct Name {
    /// Such as `_ZN3ops5scaleIfEEvPT_`.
    pub symbol: String,
    /// Such as `ops::scale<float>`.
    pub text: String,
}

impl Name {
    pub fn of_symbol(symbol: &str) -> Self {
        Self {
            symbol: symbol.into(),
            text: name_of(symbol),
        }
    }

    /// Whether `wanted` is this name, with or without its namespaces and template arguments.
    pub fn matches(&self, wanted: &str) -> bool {
        let (path, arguments) = self
            .text
            .split_at(self.text.find('<').unwrap_or(self.text.len()));
        let wanted_path = wanted.strip_suffix(arguments).unwrap_or(wanted);
        let namespaces = path.strip_suffix(wanted_path);
        wanted == self.symbol
            || namespaces.is_some_and(|outer| outer.is_empty() || outer.ends_with("::"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_matches_in_whole_parts_only() {
        let name = Name::of_symbol("_ZN3ops5scaleIfEEvPT_");
        assert_eq!(name.text, "ops::scale<float>");
        for wanted in [
            "scale",
            "ops::scale",
            "scale<float>",
            "ops::scale<float>",
            &name.symbol,
        ] {
            assert!(name.matches(wanted), "{wanted}");
        }
        for wanted in [
            "",
            "cale",
            "scal",
            "ops",
            "float",
            "scale<int>",
            "ps::scale",
        ] {
            assert!(!name.matches(wanted), "{wanted}");
        }
        assert_eq!(Name::of_symbol("f").text, "f");
        let linked = "__nv_static_25__9c67c8cb_4_a_cu_3c7ab8be__Z2stPi";
        assert_eq!(Name::of_symbol(linked).text, "st");
    }
}
