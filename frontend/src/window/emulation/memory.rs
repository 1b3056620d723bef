//! The game's side of the memory panel.

use anyhow::{Context, Result, ensure};
use twinstep_hle::Game;

use crate::window::search::{Kind, Search, Test, hex_bytes};

pub const ROW_BYTES: u32 = 16;
pub const PAGE_ROWS: u32 = 16;

/// RAM through KSEG0, where all of it can be read.
const RAM: u32 = 0x8000_0000;
const RAM_BYTES: usize = 32 << 20;

/// Programs are loaded here.
const FIRST_ADDRESS: u32 = 0x10_0000;

const MOST_MATCHES_SHOWN: usize = 100;

pub enum MemoryCommand {
    /// A hex address, or a variable's path.
    GoTo(String),
    Select(u32),
    Scroll {
        rows: i32,
    },
    /// Hex bytes, for the selected address.
    Write(String),
    Search(Kind, String),
    Narrow(Test),
    EndSearch,
}

#[derive(Clone)]
pub struct MemoryPage {
    pub start: u32,
    /// `None` where there is no memory.
    pub rows: Vec<Option<[u8; ROW_BYTES as usize]>>,
    pub selected: u32,
    /// The selected address by name, and the numbers that start there.
    pub about_selected: String,
    pub matches: Option<Matches>,
}

#[derive(Clone)]
pub struct Matches {
    pub kind: Kind,
    pub count: usize,
    pub first: Vec<Match>,
}

#[derive(Clone)]
pub struct Match {
    pub address: u32,
    pub name: String,
    pub value: String,
}

pub struct MemoryView {
    start: u32,
    selected: u32,
    search: Option<Search>,
    /// Counted after each step of the search. Only their values are read again at each frame.
    matches: Option<Matches>,
}

impl MemoryView {
    pub fn new() -> Self {
        Self { start: FIRST_ADDRESS, selected: FIRST_ADDRESS, search: None, matches: None }
    }

    pub fn obey(&mut self, command: MemoryCommand, game: &mut Game) -> Result<()> {
        match command {
            MemoryCommand::GoTo(text) => self.select(address(text.trim(), game)?),
            MemoryCommand::Select(address) => self.select(address),
            MemoryCommand::Scroll { rows } => {
                let last = 0u32.wrapping_sub(PAGE_ROWS * ROW_BYTES);
                let start = i64::from(self.start) + i64::from(rows) * i64::from(ROW_BYTES);
                self.start = start.clamp(0, last.into()) as u32;
            }
            MemoryCommand::Write(text) => game.write_memory(self.selected, &hex_bytes(&text)?)?,
            MemoryCommand::Search(kind, text) => {
                self.search = Some(Search::start(kind, &text, ram(game)?)?);
                self.list_matches(game);
            }
            MemoryCommand::Narrow(test) => {
                self.search.as_mut().context("start a search first")?.narrow(&test, ram(game)?)?;
                self.list_matches(game);
            }
            MemoryCommand::EndSearch => (self.search, self.matches) = (None, None),
        }
        Ok(())
    }

    fn select(&mut self, address: u32) {
        self.selected = address;
        if address.wrapping_sub(self.start) >= PAGE_ROWS * ROW_BYTES {
            self.start =
                (address - address % ROW_BYTES).min(0u32.wrapping_sub(PAGE_ROWS * ROW_BYTES));
        }
    }

    fn list_matches(&mut self, game: &Game) {
        self.matches = self.search.as_ref().map(|search| {
            let named =
                |address| Match { address, name: name(address, game), value: String::new() };
            let first = search.addresses().take(MOST_MATCHES_SHOWN).map(named).collect();
            Matches { kind: search.kind, count: search.count(), first }
        });
    }

    pub fn page(&self, game: &Game) -> MemoryPage {
        let rows = (0..PAGE_ROWS).map(|row| read(self.start + row * ROW_BYTES, game)).collect();
        let mut matches = self.matches.clone();
        if let Some((matches, search)) = matches.as_mut().zip(self.search.as_ref()) {
            let mut bytes = vec![0; search.width];
            for found in &mut matches.first {
                if game.read_memory(RAM + found.address, &mut bytes).is_ok() {
                    found.value = search.show(&bytes);
                }
            }
        }
        let selected = self.selected;
        let numbers = read(selected, game).map(u32::from_le_bytes).map(|word| {
            let (byte, half, signed, float) =
                (word as u8, word as u16, word as i32, f32::from_bits(word));
            format!("u8 {byte}   u16 {half}   i32 {signed}   f32 {float:?}")
        });
        let about_selected =
            format!("{selected:08x}  {}\n{}", name(selected, game), numbers.unwrap_or_default());
        MemoryPage { start: self.start, rows, selected, about_selected, matches }
    }
}

fn read<const N: usize>(address: u32, game: &Game) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    game.read_memory(address, &mut bytes).is_ok().then_some(bytes)
}

fn ram(game: &Game) -> Result<Vec<u8>> {
    let mut ram = vec![0; RAM_BYTES];
    game.read_memory(RAM, &mut ram)?;
    Ok(ram)
}

/// Empty if no symbol covers the address.
fn name(address: u32, game: &Game) -> String {
    Some(game.describe(address)).filter(|name| !name.starts_with("0x")).unwrap_or_default()
}

/// Digits are hex here, as in the view. A name such as `face` goes before the number that it spells.
fn address(text: &str, game: &Game) -> Result<u32> {
    ensure!(!text.is_empty(), "type an address in hex, or a variable's path");
    let hex = u32::from_str_radix(text.to_ascii_lowercase().trim_start_matches("0x"), 16).ok();
    if let Some(address) = hex.filter(|_| text.starts_with(|first: char| first.is_ascii_digit())) {
        return Ok(address);
    }
    match game.address_of(text) {
        Ok(found) => found.with_context(|| format!("{text}: it leads nowhere at present")),
        Err(error) => {
            let function = game.function(text).ok().map(|function| function.symbol.address);
            Ok(function.or(hex).ok_or(error)?)
        }
    }
}
