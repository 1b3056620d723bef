//! The guest's memory as kernel code sees it. Every address is valid: it is in the scratchpad, or
//! wraps into RAM as the mirrors do.

use super::layout::RAM_SIZE;
use super::sys::Sys;

/// Longer than any path or name that the console's kernel takes.
const LONGEST_NAME: u32 = 1024;

pub fn offset(address: u32) -> usize {
    (address & (RAM_SIZE - 1)) as usize
}

/// Words as the bytes of a guest's struct.
pub fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The word at `offset` of a packet, or 0 past its end.
pub fn word_in(bytes: &[u8], offset: usize) -> u32 {
    bytes.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |word| u32::from_le_bytes(*word))
}

/// The bytes before the first zero.
pub fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len())]
}

impl Sys<'_> {
    /// `length` bytes, or fewer at the end of the memory.
    pub fn bytes(&self, address: u32, length: u32) -> &[u8] {
        let rest = self.iop.memory(address);
        &rest[..rest.len().min(length as usize)]
    }

    pub fn bytes_mut(&mut self, address: u32, length: u32) -> &mut [u8] {
        let rest = self.iop.memory_mut(address);
        let length = rest.len().min(length as usize);
        &mut rest[..length]
    }

    pub fn put_bytes(&mut self, address: u32, bytes: &[u8]) {
        let target = self.bytes_mut(address, bytes.len() as u32);
        let length = target.len();
        target.copy_from_slice(&bytes[..length]);
    }

    pub fn byte(&self, address: u32) -> u8 {
        self.iop.memory(address)[0]
    }

    pub fn half(&self, address: u32) -> u16 {
        u16::from_le_bytes([self.byte(address), self.byte(address.wrapping_add(1))])
    }

    pub fn word(&self, address: u32) -> u32 {
        word_in(self.iop.memory(address), 0)
    }

    /// Word `index` of the struct at `address`.
    pub fn field(&self, address: u32, index: u32) -> u32 {
        self.word(address.wrapping_add(index.wrapping_mul(4)))
    }

    pub fn words<const N: usize>(&self, address: u32) -> [u32; N] {
        std::array::from_fn(|index| self.field(address, index as u32))
    }

    pub fn put_word(&mut self, address: u32, value: u32) {
        self.put_bytes(address, &value.to_le_bytes());
    }

    pub fn put_field(&mut self, address: u32, index: u32, value: u32) {
        self.put_word(address.wrapping_add(index.wrapping_mul(4)), value);
    }

    pub fn put_words(&mut self, address: u32, words: &[u32]) {
        for (index, &word) in (0..).zip(words) {
            self.put_field(address, index, word);
        }
    }

    /// Stores a result through a pointer that may be null.
    pub fn put_result(&mut self, address: u32, value: u32) {
        if address != 0 {
            self.put_word(address, value);
        }
    }

    /// Stores as many of `ids` as fit and their full count, and gives the number stored.
    pub fn put_list(&mut self, ids: &[u32], buffer: u32, room: u32, count: u32) -> u32 {
        let stored = ids.len().min((room as i32).max(0) as usize);
        self.put_words(buffer, &ids[..stored]);
        self.put_result(count, ids.len() as u32);
        stored as u32
    }

    /// A C string without its terminator.
    pub fn c_string(&self, address: u32) -> &[u8] {
        until_nul(self.bytes(address, RAM_SIZE))
    }

    pub fn put_c_string(&mut self, address: u32, text: &[u8]) {
        self.put_bytes(address, text);
        self.put_bytes(address.wrapping_add(text.len() as u32), &[0]);
    }

    /// A path or a name.
    pub fn string(&self, address: u32) -> String {
        String::from_utf8_lossy(until_nul(self.bytes(address, LONGEST_NAME))).into_owned()
    }
}
