//! How the values of the flags that are no request's are spelt as text.

use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;

use super::MemorySize;
use crate::request::setting::{Described, Field, Value, parse};
use crate::{Device, PictureFormat, Precision, SettingKind};

/// A JPEG's.
#[derive(Clone, Copy, Debug)]
pub(super) struct Quality(pub u8);

macro_rules! values {
    ($($type:ty: $kind:expr, $read:expr, $write:expr;)+) => {$(
        impl Value for $type {
            const KIND: SettingKind = $kind;

            fn read(text: &OsStr) -> Result<Self, String> {
                let read: fn(&OsStr) -> _ = $read;
                read(text)
            }

            fn write(&self) -> OsString {
                let write: fn(Self) -> String = $write;
                write(*self).into()
            }
        }
    )+};
}

values! {
    NonZeroUsize: SettingKind::Whole,
        |text| parse(text, "a whole number, 1 or more"),
        |number| number.to_string();
    Device: SettingKind::Text,
        |text| parse(text, "auto, cpu, vulkan[:N] or cuda[:N]"),
        |device| device.to_string();
    MemorySize: SettingKind::Memory,
        |text| text.to_string_lossy().parse().map_err(String::from),
        |size| size.bytes().to_string();
    Quality: SettingKind::Whole,
        |text| match parse(text, "") {
            Ok(quality @ 1..=100) => Ok(Self(quality)),
            _ => Err("give a whole number from 1 to 100".into()),
        },
        |quality| quality.0.to_string();
    PictureFormat: SettingKind::Choice(&["png", "jpg", "webp"]),
        |text| Self::of_extension(&text.to_string_lossy()).ok_or("give png, jpg or webp".into()),
        |format| format.extension().into();
}

/// These have `auto` where other fields have no value.
macro_rules! always_set {
    ($($type:ty),+) => {$(
        impl Field for $type {
            fn set(&mut self, text: &OsStr) -> Result<(), String> {
                Self::read(text).map(|value| *self = value)
            }

            fn get(&self) -> Vec<OsString> {
                vec![self.write()]
            }
        }

        impl Described for $type {
            const KIND: SettingKind = <Self as Value>::KIND;
        }
    )+};
}

always_set!(Device, Precision);
