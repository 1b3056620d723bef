//! From the names that twins use to addresses, quickly.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use twinstep_pack::__private::{Name, Twin, Variable};

use super::image::{Image, Located, Wanted};
use crate::stop::Stop;

#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub address: u32,
    pub overlay: Option<usize>,
}

/// What a hook has to be, for another twin to run its twin directly. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Helpers {
    Bound,
    /// Not switched off, not failed, and with no mod at its function.
    Allowed,
    /// Running natively itself.
    Standing,
    /// No hook is: the twin calls originals.
    None,
}

pub struct Links {
    pub image: Arc<Image>,
    /// The names that hooks declare, by their keys.
    declared: FxHashMap<u64, Link>,
    /// Any other is looked up when it is first used.
    others: Mutex<FxHashMap<u64, Option<Link>>>,
    /// What each bound hook is now, by its twin's entry.
    twins: FxHashMap<usize, AtomicU8>,
}

impl Links {
    pub fn new(image: Arc<Image>) -> Self {
        let (declared, others, twins) = Default::default();
        Self { image, declared, others, twins }
    }

    pub fn enter(&mut self, name: Name, found: &Located) {
        self.declared.insert(name.key, Link::to(found));
    }

    pub fn enter_member(&mut self, member: &Variable, offset: u32) {
        self.declared.insert(member.symbol.key, Link { address: offset, overlay: None });
    }

    pub fn enter_twin(&mut self, twin: &Twin) {
        self.twins.insert(twin.enter as usize, AtomicU8::new(Helpers::Bound as u8));
    }

    pub fn rank_twin(&self, twin: &Twin, rank: Helpers) {
        self.twins.get(&(twin.enter as usize)).inspect(|it| it.store(rank as u8, Relaxed));
    }

    #[inline]
    pub fn allows(&self, twin: &Twin, helpers: Helpers) -> bool {
        self.twins
            .get(&(twin.enter as usize))
            .is_some_and(|rank| rank.load(Relaxed) >= helpers as u8)
    }

    #[inline]
    pub fn function(&self, name: Name) -> Option<Link> {
        self.find(name, Wanted::Function)
    }

    #[inline]
    pub fn data(&self, global: &Variable) -> Option<Link> {
        self.find(global.symbol, Wanted::Data(global.layout.size))
    }

    #[inline]
    pub fn variable(&self, global: &Variable) -> Result<u32, Stop> {
        self.data(global).map(|link| link.address).ok_or(Stop::Missing(global.symbol.text()))
    }

    #[inline]
    fn find(&self, name: Name, wanted: Wanted) -> Option<Link> {
        self.declared.get(&name.key).copied().or_else(|| {
            let look_up = || self.image.resolve(name.text(), wanted, |_| false).ok();
            let mut others = self.others.lock().unwrap_or_else(PoisonError::into_inner);
            *others.entry(name.key).or_insert_with(|| look_up().as_ref().map(Link::to))
        })
    }
}

impl Link {
    fn to(found: &Located) -> Self {
        Self { address: found.symbol.address, overlay: found.overlay }
    }
}
