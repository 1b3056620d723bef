//! Addresses as people write them, wherever a name could stand.

use crate::program::stem;

/// `0x504a10`, `00504a10` as a listing prints it, `GCMN.PRG:0x504a10`, `gcmn:0x504a10`, or a name
/// that [`Analysis::name_of`](crate::Analysis::name_of) makes up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WrittenAddress<'a> {
    pub address: u32,
    overlay: Option<&'a str>,
    /// It is spelled `func_00504a10`, so a symbol of that very name comes first.
    pub is_name: bool,
}

impl<'a> WrittenAddress<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        if let Some(rest) = text.strip_prefix("func_") {
            let (digits, overlay) =
                rest.split_once('_').map_or((rest, None), |(a, b)| (a, Some(b)));
            let address = hexadecimal(digits).filter(|_| digits.len() == 8)?;
            return Some(Self { address, overlay, is_name: true });
        }
        let (overlay, number) = text.rsplit_once(':').map_or((None, text), |(a, b)| (Some(a), b));
        let is_listed = number.len() == 8 && number.starts_with('0');
        let prefixed = number.strip_prefix("0x").or_else(|| number.strip_prefix("0X"));
        let address = hexadecimal(prefixed.or(is_listed.then_some(number))?)?;
        Some(Self { address, overlay, is_name: false })
    }

    /// Whether it can be in the overlay of this name, or with `None` in the main file.
    pub fn may_be_in(&self, overlay: Option<&str>) -> bool {
        self.overlay.is_none_or(|written| overlay.is_some_and(|name| stem(name) == stem(written)))
    }
}

fn hexadecimal(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

#[cfg(test)]
mod tests {
    use super::WrittenAddress;

    #[test]
    fn each_spelling_gives_the_address() {
        for text in ["0x504a10", "0X00504A10", "00504a10", "func_00504A10"] {
            let written = WrittenAddress::parse(text).unwrap();
            assert!(written.address == 0x504a10 && written.may_be_in(None), "{text}");
        }
        for text in ["GCMN.PRG:0x504a10", "gcmn:00504a10", "func_00504a10_gcmn"] {
            let written = WrittenAddress::parse(text).unwrap();
            assert!(written.address == 0x504a10 && written.may_be_in(Some("gcmn.prg")), "{text}");
            assert!(!written.may_be_in(Some("demo.prg")) && !written.may_be_in(None), "{text}");
        }
        for text in ["deadbeef", "12345678", "0x", "0x+1", "0x100000000", "func_12", "CLOUD::Move"]
        {
            assert_eq!(WrittenAddress::parse(text), None, "{text}");
        }
    }
}
