use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use proptest::prelude::*;

use super::names::join;
use super::{Files, KeptLayer, Kind, Layer, Writes};

const BOTH: [Writes; 2] = [Writes::ToLayer, Writes::ToFolder];

/// A `game` folder with `Data/a.txt` in it and `secret` beside it.
fn host(writes: Writes) -> (tempfile::TempDir, PathBuf, Files) {
    let outer = tempfile::tempdir().unwrap();
    let root = outer.path().join("game");
    fs::create_dir_all(root.join("Data")).unwrap();
    fs::write(root.join("Data/a.txt"), "a").unwrap();
    fs::write(outer.path().join("secret"), "s").unwrap();
    let files = Files::new(&root, writes);
    (outer, root, files)
}

/// Every path that the guest can list, with a file's contents.
fn seen(files: &Files) -> BTreeMap<String, Option<Vec<u8>>> {
    let (mut all, mut waiting) = (BTreeMap::new(), vec![String::new()]);
    while let Some(folder) = waiting.pop() {
        let next = |name: &String| files.name_after(&folder, name);
        for path in
            std::iter::successors(next(&String::new()), next).map(|name| join(&folder, &name))
        {
            waiting.extend((files.kind(&path) == Some(Kind::Folder)).then(|| path.clone()));
            all.insert(path.clone(), files.read_whole(&path, 1000));
        }
    }
    all
}

fn on_disk(root: &Path) -> BTreeMap<String, Option<Vec<u8>>> {
    seen(&Files::new(root, Writes::ToLayer))
}

#[test]
fn finds_files_however_they_are_spelt() {
    let (_outer, _root, mut files) = host(Writes::ToLayer);
    for path in ["Data/a.txt", "./data\\A.TXT", "/Data//a.txt", "Data/../Data/a.txt"] {
        assert_eq!(files.resolve(path).as_deref(), Some("Data/a.txt"), "{path}");
    }
    assert_eq!(files.resolve("data/new").as_deref(), Some("Data/new"));
    files.create("Data/new").unwrap();
    assert_eq!(files.resolve("DATA/NEW").as_deref(), Some("Data/new"));
    assert_eq!(files.resolve("missing/new"), None);
    assert_eq!(Files::default().resolve("a"), None);
}

#[test]
fn stays_inside_the_folder() {
    let (outer, _root, files) = host(Writes::ToFolder);
    let absolute = outer.path().join("secret");
    for path in ["../secret", "Data/../../secret", "..\\secret", absolute.to_str().unwrap()] {
        assert_eq!(files.resolve(path), None, "{path}");
    }
    for path in ["..", "a/../..", "/a", "a//b", "a/.", ""] {
        assert!(
            Layer::try_from(BTreeMap::from([(path.into(), super::layer::Node::Folder)])).is_err()
        );
    }
}

#[cfg(windows)]
#[test]
fn names_no_device_drive_or_stream() {
    let (_outer, _root, files) = host(Writes::ToFolder);
    for path in
        ["NUL", "Data/con.txt", "C:secret", "C:\\secret", "Data/a.txt:x", ".. /secret", "a."]
    {
        assert_eq!(files.resolve(path), None, "{path}");
    }
}

#[test]
fn a_file_that_is_made_again_in_another_case_is_one_file_and_is_kept() {
    for writes in BOTH {
        let (outer, _root, mut files) = host(writes);
        let folder = outer.path().join("kept");
        let mut kept = KeptLayer::open(&folder).unwrap();
        files.write("Data/a.txt", 0, b"b").unwrap();
        kept.write(files.layer()).unwrap();
        files.remove(&files.resolve("DATA/A.txt").unwrap()).unwrap();
        assert_eq!(files.read_whole("Data/A.TXT", 9), None);
        let path = files.resolve("data/A.TXT").unwrap();
        files.create(&path).and_then(|()| files.write(&path, 0, b"c")).unwrap();
        let all = [("Data".into(), None), ("Data/A.TXT".into(), Some(b"c".to_vec()))].into();
        assert_eq!(seen(&files), all);
        if writes == Writes::ToLayer {
            kept.write(files.layer()).unwrap();
            files.cover_with(KeptLayer::open(&folder).unwrap().layer().clone());
            assert_eq!(seen(&files), all);
        }
    }
}

#[cfg(unix)]
#[test]
fn follows_only_links_that_stay_inside() {
    use std::os::unix::fs::symlink;
    let (outer, root, files) = host(Writes::ToLayer);
    symlink(outer.path().join("secret"), root.join("file")).unwrap();
    symlink(outer.path(), root.join("folder")).unwrap();
    symlink(outer.path().join("absent"), root.join("dangling")).unwrap();
    symlink("Data", root.join("inside")).unwrap();
    for path in ["file", "FILE", "folder/secret", "folder/new", "dangling"] {
        assert_eq!((files.resolve(path), files.resolve_entry(path)), (None, None), "{path}");
    }
    assert_eq!(files.resolve("inside/a.txt").as_deref(), Some("Data/a.txt"));
}

#[cfg(unix)]
#[test]
fn removing_or_renaming_a_link_leaves_its_target() {
    for writes in BOTH {
        let (_outer, root, mut files) = host(writes);
        for (target, link) in [("Data/a.txt", "one"), ("Data/a.txt", "two"), ("Data", "three")] {
            std::os::unix::fs::symlink(target, root.join(link)).unwrap();
        }
        files.remove(&files.resolve_entry("one").unwrap()).unwrap();
        files.rename(&files.resolve_entry("two").unwrap(), "moved").unwrap();
        files.remove("three").unwrap();
        files.make_folder("three").unwrap();
        let a = Some(b"a".to_vec());
        let all = [("Data", None), ("Data/a.txt", a.clone()), ("moved", a), ("three", None)];
        assert_eq!(seen(&files), all.map(|(path, bytes)| (path.into(), bytes)).into());
    }
}

#[test]
fn a_layer_has_a_limit_and_a_refused_write_changes_nothing() {
    let (_outer, _root, mut files) = host(Writes::ToLayer);
    let before = seen(&files);
    let refusal = files.write("Data/a.txt", 1 << 30, b"x").unwrap_err();
    assert_eq!((refusal.kind(), seen(&files)), (io::ErrorKind::QuotaExceeded, before));
}

#[test]
fn a_folder_replaces_an_empty_one() {
    for writes in BOTH {
        let (_outer, _root, mut files) = host(writes);
        files.make_folder("empty").unwrap();
        files.rename("Data", "empty").unwrap();
        let all = [("empty", None), ("empty/a.txt", Some(b"a".to_vec()))];
        assert_eq!(seen(&files), all.map(|(path, bytes)| (path.into(), bytes)).into());
    }
}

fn apply(
    files: &mut Files,
    (verb, path, other, position): &(u8, String, String, u64),
) -> Option<bool> {
    let (path, other) = (files.resolve_entry(path)?, files.resolve_entry(other));
    let result = match verb {
        0 => files.create(&path),
        1 => files.write(&path, *position, b"xy"),
        2 => files.make_folder(&path),
        3 => files.remove(&path),
        4 => files.remove_folder(&path),
        _ => files.rename(&path, &other?),
    };
    Some(result.is_ok())
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(60))]

    #[test]
    fn a_layer_behaves_as_the_folder_would_and_leaves_it_alone(
        steps in prop::collection::vec((0..7u8, PATH, PATH, 0..4u64), 1..30),
    ) {
        let [(outer, root, mut layered), (_other, changed_root, mut direct)] = BOTH.map(host);
        let start = on_disk(&root);
        let store = outer.path().join("kept");
        let mut kept = KeptLayer::open(&store)?;
        direct.note_originals();
        for (number, step) in steps.iter().enumerate() {
            prop_assert_eq!(apply(&mut layered, step), apply(&mut direct, step), "{:?}", step);
            if number % 7 == 3 {
                kept.write(layered.layer())?;
            }
        }
        let end = on_disk(&changed_root);
        prop_assert_eq!((&seen(&layered), &on_disk(&root)), (&end, &start));

        kept.write(layered.layer())?;
        layered.cover_with(KeptLayer::open(&store)?.layer().clone());
        prop_assert_eq!(seen(&layered), end);

        direct.cover_with(direct.originals().unwrap().clone());
        prop_assert_eq!(seen(&direct), start);
    }
}

const PATH: &str = "(Data|data|b|c)(/(a\\.txt|A\\.TXT|b)){0,2}";
