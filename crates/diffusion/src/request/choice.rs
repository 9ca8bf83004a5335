//! Options that are one of a few names.

/// What all spellings of a name have in common: `DPM++ 2M` and `dpmpp_2m` are the same.
pub(crate) fn plain(name: &str) -> String {
    name.to_lowercase().replace('+', "p").replace([' ', '-', '_'], "")
}

/// Declares an open enum whose variants are written and parsed by name. `$setting` names it in errors.
/// After a variant's name come those that other tools have for it.
macro_rules! choice {
    ($(#[$doc:meta])* $enum:ident, $setting:literal {
        $($(#[$variant_doc:meta])* $variant:ident = $name:literal $(| $alias:literal)*,)+
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $enum {
            $($(#[$variant_doc])* $variant,)+
        }

        impl $enum {
            /// The names that `Display` writes. `parse` also takes other tools' spellings.
            pub const NAMES: &'static [&'static str] = &[$($name),+];
        }

        impl std::fmt::Display for $enum {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $name,)+ })
            }
        }

        impl $crate::request::setting::Value for $enum {
            const KIND: $crate::SettingKind = $crate::SettingKind::Choice(Self::NAMES);

            fn read(text: &std::ffi::OsStr) -> Result<Self, String> {
                let plain = $crate::request::choice::plain;
                let name = text.to_string_lossy();
                match plain(&name) {
                    $(given if [$name $(, $alias)*].map(plain).contains(&given) => {
                        Ok(Self::$variant)
                    })+
                    _ => {
                        let known = Self::NAMES.join(", ");
                        Err(format!("{name:?} is not known; choose one of {known}"))
                    }
                }
            }

            fn write(&self) -> std::ffi::OsString {
                self.to_string().into()
            }
        }

        impl serde::Serialize for $enum {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $enum {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl std::str::FromStr for $enum {
            type Err = $crate::Error;

            fn from_str(name: &str) -> Result<Self, Self::Err> {
                $crate::request::setting::Value::read(name.as_ref())
                    .map_err(|problem| $crate::Error::setting($setting, problem))
            }
        }
    };
}

pub(super) use choice;
