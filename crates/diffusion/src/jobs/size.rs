//! Sizes of memory as people write them.

use std::str::FromStr;

/// It parses from a number and `K`, `M`, `G` or `T`. Each is 1,024 times the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemorySize(u64);

impl MemorySize {
    /// The size in bytes.
    pub fn bytes(self) -> u64 {
        self.0
    }
}

impl FromStr for MemorySize {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let lower = text.trim().to_ascii_lowercase();
        let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
        let prefix = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
        let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix);
        let bytes = number.trim().parse::<f64>().ok().zip(power);
        let bytes = bytes.map(|(number, power)| number * 1024f64.powi(power as i32));
        // So few bytes can only be a unit that was forgotten.
        let bytes =
            bytes.filter(|&bytes| bytes >= 1024.0).ok_or("give a size such as 6G or 1500M")?;
        Ok(Self(bytes as u64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_binary() {
        let parse = |text: &str| text.parse().map(MemorySize::bytes);
        let sizes = ["6G", "1.5 GiB", "512mb", "4096", "2k", "1T"].map(|text| parse(text).unwrap());
        assert_eq!(sizes, [6 << 30, 3 << 29, 512 << 20, 4096, 2048, 1 << 40]);
        for text in ["", "6", "0G", "-1G", "G", "6X", "nan", "6GG", "六G"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
