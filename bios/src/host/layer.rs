//! What a guest has changed on `host:`, kept in memory over the folder that it must not change.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::names::{Names, is_plain, split};

/// A layer goes into every save state.
pub const MOST_BYTES: usize = 256 << 20;
/// What a node counts for besides its contents and its path, so that their number is bounded too.
const NODE_BYTES: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Node {
    File(#[serde(with = "shared_bytes")] Arc<Vec<u8>>),
    /// A folder of the same name below the layer shows through it.
    Folder,
    Removed,
}

mod shared_bytes {
    use std::sync::Arc;

    use serde::{Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytes)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Arc<Vec<u8>>, D::Error> {
        serde_bytes::deserialize(from).map(Arc::new)
    }
}

impl Node {
    pub fn file(bytes: Vec<u8>) -> Self {
        Self::File(Arc::new(bytes))
    }

    pub fn cost(&self, path: &str) -> usize {
        NODE_BYTES + path.len() + if let Self::File(bytes) = self { bytes.len() } else { 0 }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Node>")]
pub struct Layer {
    nodes: BTreeMap<String, Node>,
    /// By folder.
    names: HashMap<String, Names>,
    bytes: usize,
}

impl Serialize for Layer {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.nodes.serialize(serializer)
    }
}

impl TryFrom<BTreeMap<String, Node>> for Layer {
    type Error = io::Error;

    fn try_from(nodes: BTreeMap<String, Node>) -> io::Result<Self> {
        let mut layer = Self::default();
        for (path, node) in nodes {
            if !path.split('/').all(is_plain) {
                return Err(io::Error::other(format!(
                    "{path:?} is no path in a `host:` folder on this system"
                )));
            }
            layer.set(&path, node)?;
        }
        Ok(layer)
    }
}

pub fn full() -> io::Error {
    let megabytes = MOST_BYTES >> 20;
    io::Error::new(
        io::ErrorKind::QuotaExceeded,
        format!("the changes to `host:` are over {megabytes} MB"),
    )
}

impl Layer {
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    pub(super) fn nodes(&self) -> &BTreeMap<String, Node> {
        &self.nodes
    }

    pub(super) fn names(&self, folder: &str) -> Option<&Names> {
        self.names.get(folder)
    }

    pub(super) fn room(&self) -> usize {
        MOST_BYTES.saturating_sub(self.bytes)
    }

    pub(super) fn set(&mut self, path: &str, node: Node) -> io::Result<()> {
        let freed = self.nodes.get(path).map_or(0, |old| old.cost(path));
        if node.cost(path) > self.room() + freed && node != Node::Removed {
            return Err(full());
        }
        self.bytes = self.bytes - freed + node.cost(path);
        let (folder, name) = split(path);
        self.names.entry(folder.into()).or_default().insert(name);
        self.nodes.insert(path.into(), node);
        Ok(())
    }

    /// Lets whatever lies below the layer show again.
    pub(super) fn forget(&mut self, path: &str) {
        self.bytes -= self.nodes.remove(path).map_or(0, |old| old.cost(path));
        let (folder, name) = split(path);
        if let Some(names) = self.names.get_mut(folder) {
            names.remove(name);
        }
    }

    /// Writes into a file that the layer has. A gap reads as zeros.
    pub(super) fn write(&mut self, path: &str, position: u64, bytes: &[u8]) -> io::Result<()> {
        let room = self.room();
        let Some(Node::File(file)) = self.nodes.get_mut(path) else {
            return Err(io::ErrorKind::NotFound.into());
        };
        let growth = position.saturating_add(bytes.len() as u64).saturating_sub(file.len() as u64);
        if growth > room as u64 {
            return Err(full());
        }
        let file = Arc::make_mut(file);
        let length = file.len() + growth as usize;
        file.resize(length, 0);
        file[position as usize..][..bytes.len()].copy_from_slice(bytes);
        self.bytes += growth as usize;
        Ok(())
    }
}
