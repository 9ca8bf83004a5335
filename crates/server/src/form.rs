//! A request as a client gives it: settings as text, whose names and pictures are not yet trusted.

use std::ffi::OsString;

use inkwash_diffusion::weights::excerpt;
use inkwash_diffusion::{Request, Setting, SettingKind};
use serde_json::{Map, Value, json};

use crate::limits::MOST_VALUES;
use crate::problem::{Outcome, Problem};

pub(crate) type Object = Map<String, Value>;

/// Each value is spelt as on the command line. A repeatable setting may have several.
#[derive(Clone, Debug, Default)]
pub(crate) struct Form(pub Vec<(&'static Setting, String)>);

/// The setting with this name or alias, with dashes or underscores.
pub(crate) fn setting(key: &str) -> Option<&'static Setting> {
    let name = key.replace('_', "-");
    Request::settings().iter().find(|it| it.name() == name || it.aliases().contains(&&*name))
}

/// The kind of file that a setting takes, as the list of models calls it.
pub(crate) fn weights_of(setting: &Setting) -> Option<&str> {
    let is_weights = matches!(setting.kind(), SettingKind::Weights | SettingKind::Lora);
    is_weights.then(|| setting.name().trim_start_matches("hires-"))
}

/// The name in a setting's value, and what follows it: a LoRA's one or two scales, with their colons.
pub(crate) fn split_name<'a>(setting: &Setting, text: &'a str) -> (&'a str, &'a str) {
    let is_scale = |part: &&str| {
        let number = ["te=", "unet="].iter().find_map(|key| part.strip_prefix(key)).unwrap_or(part);
        setting.kind() == SettingKind::Lora && number.replace(',', ".").parse::<f32>().is_ok()
    };
    let after_name = text.split_once(':').map(|(_, rest)| rest.rsplit(':'));
    let scales = after_name.into_iter().flatten().take(2).take_while(is_scale);
    text.split_at(text.len() - scales.map(|scale| 1 + scale.len()).sum::<usize>())
}

impl Form {
    pub(crate) fn from_json(object: Object) -> Outcome<Self> {
        let mut form = Self::default();
        object.into_iter().try_for_each(|(key, value)| form.set(&key, value))?;
        Ok(form)
    }

    pub(crate) fn of(request: &Request) -> Self {
        let values = |setting: &'static Setting| {
            let values = request.get(setting.name()).into_iter();
            values.map(move |text| (setting, text.to_string_lossy().into_owned()))
        };
        Self(Request::settings().iter().flat_map(values).collect())
    }

    /// Replaces a setting's value, or adds to its list. A null changes nothing.
    pub(crate) fn set(&mut self, key: &str, value: impl Into<Value>) -> Outcome<()> {
        let value = value.into();
        if value.is_null() {
            return Ok(());
        }
        if key == "size" {
            let sized = Request::default().set(key, text_of(value).unwrap_or_default())?;
            return Self::of(&sized)
                .0
                .into_iter()
                .try_for_each(|(it, side)| self.set(it.name(), side));
        }
        let unknown = "this is no setting; /api/settings lists them";
        let setting = setting(key).ok_or_else(|| Problem::setting(&excerpt(key), unknown))?;
        let values = match value {
            Value::Array(values) if setting.is_repeatable() => values,
            value => vec![value],
        };
        if self.0.len() + values.len() > MOST_VALUES {
            let problem = format!("a request has at most {MOST_VALUES} values; give fewer");
            return Err(Problem::setting(setting.name(), problem));
        }
        if !setting.is_repeatable() {
            self.remove(setting.name());
        }
        for value in values {
            let wrong = || {
                Problem::setting(
                    setting.name(),
                    "the value has the wrong type; /api/openapi.json gives it",
                )
            };
            self.0.push((setting, value_text(setting, value).ok_or_else(wrong)?));
        }
        Ok(())
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(setting, _)| setting.name() == name).map(|(_, text)| &**text)
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.0.retain(|(setting, _)| setting.name() != name);
    }

    /// Takes from `other` each setting that this leaves open.
    pub(crate) fn fill(&mut self, mut other: Self) {
        // A sampler's name may end with a schedule's.
        let has_schedule = self.get("sampler").is_some_and(|name| {
            Request::default().set("sampler", name).is_ok_and(|it| !it.get("schedule").is_empty())
        });
        if has_schedule {
            other.remove("schedule");
        }
        other.0.retain(|(setting, _)| self.get(setting.name()).is_none());
        self.0.append(&mut other.0);
    }

    /// `locate` gives what the library is to get for each name of weights, and each picture.
    pub(crate) fn request(
        &self,
        mut locate: impl FnMut(&Setting, &str) -> Outcome<OsString>,
    ) -> Outcome<Request> {
        self.0.iter().try_fold(Request::default(), |request, (setting, text)| {
            let value = if weights_of(setting).is_some() || setting.kind() == SettingKind::Picture {
                let (name, scale) = split_name(setting, text);
                let mut value = locate(setting, name).map_err(|it| it.of(setting.name()))?;
                value.push(scale);
                value
            } else {
                text.into()
            };
            Ok(request.set(setting.name(), value)?)
        })
    }

    /// As a [`Request`] is serialised, less what is not set.
    pub(crate) fn to_json(&self) -> Value {
        let mut object = Object::new();
        for (setting, text) in &self.0 {
            let value = typed(setting, text);
            match object.entry(setting.name()).or_insert(json!([])) {
                Value::Array(values) if setting.is_repeatable() => values.push(value),
                single => *single = value,
            }
        }
        object.into()
    }
}

fn text_of(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Bool(_) => Some(value.to_string()),
        // Many clients send 20.0 for 20, and Rust writes that without its fraction.
        Value::Number(number) if number.is_f64() => Some(number.as_f64()?.to_string()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn value_text(setting: &Setting, value: Value) -> Option<String> {
    match (setting.kind(), value) {
        (kind, Value::Array(numbers))
            if kind == SettingKind::Sides || setting.name() == "sigmas" =>
        {
            Some(numbers.into_iter().map(text_of).collect::<Option<Vec<_>>>()?.join(","))
        }
        (SettingKind::Lora, Value::Object(mut lora)) => {
            let file = text_of(lora.remove("file")?)?;
            let scale = lora.remove("scale").map_or(Some(1.0), |scale| scale.as_f64())?;
            let of_text = lora.remove("text-scale").map_or(Some(scale), |scale| scale.as_f64())?;
            let both = if of_text == scale { String::new() } else { format!(":{of_text}") };
            lora.is_empty().then(|| format!("{file}{both}:{scale}"))
        }
        (_, value) => text_of(value),
    }
}

fn typed(setting: &Setting, text: &str) -> Value {
    let parsed = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
    match setting.kind() {
        SettingKind::Whole | SettingKind::Decimal | SettingKind::Switch => parsed(text),
        SettingKind::Sides => text.split(',').map(parsed).collect(),
        SettingKind::Lora => {
            let (file, scales) = split_name(setting, text);
            let read = Request::default().set("lora", format!("name{scales}")).unwrap_or_default();
            let spelt = read.get("lora").pop().unwrap_or_default();
            let mut lora = json!({"file": file});
            let spelt = spelt.to_string_lossy();
            for (key, scale) in
                ["scale", "text-scale"].iter().zip(spelt.rsplit(':').filter(|&it| it != "name"))
            {
                lora[key] = parsed(scale);
            }
            lora
        }
        _ => text.into(),
    }
}
