//! From the names that twins use to addresses, quickly.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::image::{Image, Located, Wanted};
use crate::api::declaration::Name;
use crate::api::layout::Layout;
use crate::sandbox::Stop;

#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub address: u32,
    pub overlay: Option<usize>,
    /// Whether other twins may run this function's twin: it is bound, and not switched off.
    pub has_twin: bool,
}

/// Binding enters the names that hooks declare. Any other is looked up when it is first used.
#[derive(Clone)]
pub struct Links {
    pub image: Arc<Image>,
    by_key: RefCell<FxHashMap<u64, Option<Link>>>,
}

impl Links {
    pub fn new(image: Arc<Image>) -> Self {
        Self { image, by_key: RefCell::default() }
    }

    pub fn enter(&self, name: Name, found: &Located) {
        self.by_key.borrow_mut().insert(name.key, Some(Link::to(found)));
    }

    pub fn allow_twin(&self, name: Name, allowed: bool) {
        if let Some(Some(link)) = self.by_key.borrow_mut().get_mut(&name.key) {
            link.has_twin = allowed;
        }
    }

    #[inline]
    pub fn function(&self, name: Name) -> Option<Link> {
        self.find(name, Wanted::Function)
    }

    #[inline]
    pub fn data(&self, name: Name, layout: &Layout) -> Option<Link> {
        self.find(name, Wanted::Data(layout.size))
    }

    #[inline]
    pub fn variable(&self, name: Name, layout: &Layout) -> Result<u32, Stop> {
        self.data(name, layout).map(|link| link.address).ok_or(Stop::Missing(name.text))
    }

    #[inline]
    fn find(&self, name: Name, wanted: Wanted) -> Option<Link> {
        let known = self.by_key.borrow().get(&name.key).copied();
        known.unwrap_or_else(|| self.look_up(name, wanted))
    }

    #[cold]
    fn look_up(&self, name: Name, wanted: Wanted) -> Option<Link> {
        let link = self.image.resolve(name.text, wanted, |_| false).ok().as_ref().map(Link::to);
        self.by_key.borrow_mut().insert(name.key, link);
        link
    }
}

impl Link {
    fn to(found: &Located) -> Self {
        Self { address: found.symbol.address, overlay: found.overlay, has_twin: false }
    }
}
