//! The card's commands.
//!
//! Replies carry 0x2b to accept a command and end with a terminator byte. The driver changes the
//! terminator after greeting a card, and knows a new card by its still having the first one.
//!
//! Older drivers never change it. They know that a card was swapped by its refusing every command
//! until it has been authenticated.

use serde::{Deserialize, Serialize};

use twinstep_cards::{PAGE_BYTES, PAGES_PER_BLOCK, Pages, RAW_PAGE_BYTES};

use super::Card;

const ACCEPTED: u8 = 0x2b;
const FIRST_TERMINATOR: u8 = 0x55;
const DRIVER_TERMINATOR: u8 = 0x5a;
/// In place of the terminator, from a card that has not been authenticated.
const REFUSED: u8 = 0x66;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct State {
    terminator: u8,
    page: u32,
    offset: usize,
}

impl Default for State {
    fn default() -> Self {
        Self { terminator: FIRST_TERMINATOR, page: 0, offset: 0 }
    }
}

impl State {
    /// The card that was there at power-on has been authenticated by the console's browser.
    pub fn inserted(is_swap: bool) -> Self {
        Self { terminator: if is_swap { REFUSED } else { FIRST_TERMINATOR }, ..Self::default() }
    }

    pub fn authenticate(&mut self) {
        if self.terminator == REFUSED {
            self.terminator = FIRST_TERMINATOR;
        }
    }

    pub fn is_known(&self) -> bool {
        self.terminator == DRIVER_TERMINATOR
    }

    pub fn make_known(&mut self) {
        self.terminator = DRIVER_TERMINATOR;
    }

    /// The page and offset of the next `count` bytes, or of those of them that are in this page.
    fn advance(&mut self, count: usize) -> (u32, std::ops::Range<usize>) {
        let start = self.offset % RAW_PAGE_BYTES;
        let span = (self.page, start..RAW_PAGE_BYTES.min(start + count));
        self.offset = span.1.end % RAW_PAGE_BYTES;
        self.page = self.page.wrapping_add((span.1.end == RAW_PAGE_BYTES).into());
        span
    }
}

fn xor(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, byte| sum ^ byte)
}

impl Card {
    pub(in crate::sio2) fn exchange(&mut self, sent: &[u8]) -> Option<Vec<u8>> {
        let [_, command, arguments @ ..] = sent else { return None };
        let first = *arguments.first()?;
        if matches!(command, 0xf0 | 0xf3) {
            self.wire.authenticate();
        }
        // Where the reply has 0x2b, and what lies between that and the terminator.
        let (position, body) = match command {
            0x42 | 0x43 | 0x82 if self.wire.terminator == REFUSED => (sent.len() - 2, vec![]),
            0x11 | 0x12 | 0x81 => (2, vec![]),
            0x21..=0x23 => {
                self.wire.page = u32::from_le_bytes(*arguments.first_chunk()?);
                self.wire.offset = 0;
                (7, vec![])
            }
            0x26 => {
                let mut sizes =
                    [PAGE_BYTES as u16, PAGES_PER_BLOCK as u16].map(u16::to_le_bytes).concat();
                sizes.extend(self.page_count().to_le_bytes());
                sizes.push(xor(&sizes));
                (2, sizes)
            }
            0x27 => {
                self.wire.terminator = first;
                (3, vec![])
            }
            0x28 => (2, vec![self.wire.terminator]),
            0x42 => {
                let data = arguments.get(1..=first as usize)?;
                self.program(data);
                (3, [vec![0; data.len()], vec![xor(data)]].concat())
            }
            0x43 => {
                let mut data = self.read_on(first as usize);
                data.push(xor(&data));
                (3, data)
            }
            0x82 => {
                self.erase_block(self.wire.page / PAGES_PER_BLOCK);
                (2, vec![])
            }
            // The steps of authentication that return eight bytes; there are no keys behind them.
            0xf0 if matches!(first, 0x01 | 0x02 | 0x04 | 0x0f | 0x11 | 0x13) => (3, vec![0; 9]),
            0xbf | 0xf0..=0xf3 | 0xf7 => (sent.len() - 2, vec![]),
            // The first PlayStation's card commands go unanswered, which tells the two kinds apart.
            _ => return None,
        };
        Some([&vec![0xff; position][..], &[ACCEPTED], &body, &[self.wire.terminator]].concat())
    }

    fn read_on(&mut self, count: usize) -> Vec<u8> {
        let mut data = Vec::with_capacity(count + 1);
        while data.len() < count {
            let (number, span) = self.wire.advance(count - data.len());
            data.extend(&self.raw_page(number)[span]);
        }
        data
    }

    /// Programming flash only clears bits.
    fn program(&mut self, mut data: &[u8]) {
        while !data.is_empty() {
            let (number, span) = self.wire.advance(data.len());
            let (here, rest) = data.split_at(span.len());
            let mut page = *self.raw_page(number);
            page[span].iter_mut().zip(here).for_each(|(old, new)| *old &= new);
            self.set_raw_page(number, &page);
            data = rest;
        }
    }
}
