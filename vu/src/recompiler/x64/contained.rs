//! Carrying a device's panic past generated code, through which it cannot unwind.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use crate::{Kicked, Port};

/// A port that holds a panic back until generated code has returned. From then on it does nothing.
pub struct Contained<'a> {
    port: &'a mut dyn Port,
    panic: Option<Box<dyn Any + Send>>,
}

impl<'a> Contained<'a> {
    pub fn new(port: &'a mut dyn Port) -> Self {
        Self { port, panic: None }
    }

    #[inline]
    pub fn resume_panic(self) {
        if let Some(panic) = self.panic {
            panic::resume_unwind(panic);
        }
    }

    fn call<T>(&mut self, access: impl FnOnce(&mut dyn Port) -> T) -> Option<T> {
        if self.panic.is_some() {
            return None;
        }
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| access(self.port)));
        outcome.map_err(|panic| self.panic = Some(panic)).ok()
    }
}

impl Port for Contained<'_> {
    fn path1(&mut self, data: &[u128], now: u64) -> Kicked {
        self.call(|port| port.path1(data, now)).unwrap_or(Kicked { taken: data.len(), ended: true })
    }

    fn read_vu1(&mut self, index: u32) -> u128 {
        self.call(|port| port.read_vu1(index)).unwrap_or_default()
    }

    fn write_vu1(&mut self, index: u32, value: u128) {
        self.call(|port| port.write_vu1(index, value));
    }
}
