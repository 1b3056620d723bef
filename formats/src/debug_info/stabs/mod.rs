//! STABS, from `.mdebug` or `.stab`: a line of text for each type, variable and function.
//!
//! A line is `name:`, a letter for what it names, and a type: `seed:G(0,1)`.

mod places;
mod types;

use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::{Builder, Reading, is_linked};
use super::lines::FileId;
use super::{DebugInfo, Function, Global, Local, Parameter, Place, TypeId, TypeKind};
use crate::bytes::Bytes;
use crate::mdebug::{Mdebug, code};
use crate::{Symbol, SymbolKind, Symbols, demangle, limits};
use places::{Blocks, Row};
use types::{Line, Numbering};

const ENTRY_BYTES: usize = 12;
/// The EE passes this many integers in registers, and as many floats.
const REGISTER_PARAMETERS: u32 = 8;

/// What can be done only when every type is known.
#[derive(Default)]
pub(super) struct Leftovers {
    structs: Vec<TypeId>,
    unread: usize,
}

struct Reader<'a> {
    builder: &'a mut Builder,
    numbering: Numbering,
    leftovers: Leftovers,
    /// STABS has no address for a global variable, and often no size for a function.
    variables: FxHashMap<&'a str, u32>,
    functions: FxHashMap<u32, Vec<&'a Symbol>>,
    /// The addresses that have been described. Each unit that uses a global describes it.
    described: FxHashSet<(u32, String)>,
    /// The function whose parameters come next.
    function: Option<usize>,
    blocks: Blocks,
    /// How many integers and how many floats are among that function's parameters so far.
    parameters: [u32; 2],
    /// The source file that lines now belong to.
    file: Option<FileId>,
    /// This unit's lines, and the first of its functions.
    rows: Vec<Row>,
    first_function: usize,
    /// A line so far, where it goes on in the next entry.
    begun: Vec<u8>,
}

pub(super) fn read<'a>(
    section: &impl Fn(&str) -> Option<&'a [u8]>,
    symbols: &Symbols,
    builder: &mut Builder,
) -> Reading<Leftovers> {
    let [mdebug, entries] = [".mdebug", ".stab"].map(|name| section(name).unwrap_or_default());
    if mdebug.is_empty() && entries.is_empty() {
        return Ok(Leftovers::default());
    }
    let mut reader = Reader::new(symbols, builder);
    if !mdebug.is_empty() {
        for records in Mdebug::parse(mdebug)?.files() {
            reader.begin_unit();
            for record in records {
                if let Some(code) = record.stabs_code {
                    reader.entry(code, record.strings, record.value)?;
                } else if let Some(number) = record.line {
                    reader.add_row(record.value, number)?;
                }
            }
        }
    }
    // In `.stab`, an entry that begins a unit states the size of that unit's strings.
    let all_strings = section(".stabstr").unwrap_or_default();
    let (mut base, mut next_base) = (0, 0);
    for entry in entries.chunks_exact(ENTRY_BYTES) {
        let [string, _, value] = entry.words_at(0).unwrap_or_default();
        match entry[4] {
            code::UNIT => (base, next_base) = (next_base, next_base + value as usize),
            code::LINE => {
                // Here a line's value is an offset in its function.
                if let Some(index) = reader.function {
                    let address = reader.builder.functions[index].address.wrapping_add(value);
                    reader.add_row(address, entry.u16_at(6).unwrap_or(0).into())?;
                }
            }
            code => {
                if code == code::SOURCE {
                    reader.begin_unit();
                }
                let strings = all_strings.get(base + string as usize..).unwrap_or_default();
                reader.entry(code, strings, value)?;
            }
        }
    }
    reader.finish_unit();
    Ok(Leftovers { structs: reader.numbering.structs, ..reader.leftovers })
}

impl<'a> Reader<'a> {
    fn new(symbols: &'a Symbols, builder: &'a mut Builder) -> Self {
        let (mut variables, mut functions) =
            (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        for symbol in symbols {
            if symbol.kind == SymbolKind::Function {
                let here = functions.entry(symbol.address).or_default();
                here.extend((here.len() < 16).then_some(symbol));
            } else if symbol.is_global {
                variables.insert(symbol.name.as_str(), symbol.address);
            }
        }
        Self {
            first_function: builder.functions.len(),
            builder,
            numbering: Numbering::default(),
            leftovers: Leftovers::default(),
            variables,
            functions,
            described: FxHashSet::default(),
            function: None,
            blocks: Blocks::default(),
            parameters: [0; 2],
            file: None,
            rows: Vec::new(),
            begun: Vec::new(),
        }
    }

    fn finish_unit(&mut self) {
        places::finish_unit(self.first_function, std::mem::take(&mut self.rows), self.builder);
        self.first_function = self.builder.functions.len();
    }

    fn add_row(&mut self, address: u32, number: u32) -> Reading {
        self.rows.extend(self.file.map(|file| Row { address, file, number }));
        self.builder.count(0)
    }

    fn begin_unit(&mut self) {
        self.finish_unit();
        self.file = None;
        self.numbering.begin_unit();
        self.function = None;
        self.begun.clear();
    }

    fn entry(&mut self, code: u8, strings: &[u8], value: u32) -> Reading {
        use code::{FUNCTION, GLOBAL, LOCAL, PARAMETER, REGISTER, STATIC, ZEROED_STATIC};
        if matches!(code, code::SOURCE | code::INCLUDED_SOURCE) {
            let path = strings.string_at(0).filter(|path| !path.is_empty());
            self.file = path.as_ref().map(|path| self.builder.lines.file(path));
            return self.builder.count(path.map_or(0, |path| path.len()));
        }
        if let (code::OPEN_BLOCK | code::CLOSE_BLOCK, Some(index)) = (code, self.function) {
            let function = &mut self.builder.functions[index];
            self.blocks.bracket(function, code == code::OPEN_BLOCK, value);
            return self.builder.count(0);
        }
        let is_header = matches!(code, code::HEADER | code::REPEATED_HEADER);
        let is_line = matches!(
            code,
            GLOBAL | FUNCTION | STATIC | ZEROED_STATIC | REGISTER | LOCAL | PARAMETER
        );
        if !is_header && !is_line {
            return Ok(());
        }
        let text = strings.split(|&byte| byte == 0).next().unwrap_or_default();
        self.builder.count(text.len())?;
        if is_header {
            self.numbering.add_header(text, value, code == code::REPEATED_HEADER);
        } else if let Some(part) = text.strip_suffix(b"\\") {
            self.begun.extend_from_slice(part);
            if self.begun.len() as u64 > limits::TEXT_BYTES {
                return Err("has a line of STABS that does not end".into());
            }
        } else if text.is_empty() {
            // An empty function entry ends the function, and gives its size.
            if let Some(index) = self.function.take_if(|_| code == FUNCTION) {
                let size = &mut self.builder.functions[index].size;
                *size = if *size == 0 { value } else { *size };
            }
        } else {
            let mut whole = std::mem::take(&mut self.begun);
            whole.extend_from_slice(text);
            if self.line(code, &whole, value).is_none() {
                self.leftovers.unread += 1;
                // A function with a parameter missing would be called wrongly.
                if code == FUNCTION {
                    self.function = None;
                } else if let Some(index) = self.function {
                    self.builder.functions[index].may_lack_parameters = true;
                }
            }
        }
        Ok(())
    }

    fn line(&mut self, code: u8, text: &[u8], value: u32) -> Option<()> {
        let mut line = Line::new(text, &mut self.numbering, self.builder);
        let name = line.symbol_name()?;
        let letter = line.letter();
        // A constant has a value in place of a type.
        if letter == Some(b'c') {
            return Some(());
        }
        let is_typedef = letter == Some(b't') || letter == Some(b'T') && line.eat(b"t");
        let ty = line.top_type(if is_typedef { &name } else { "" })?;
        match letter {
            // GCC calls unnamed types ` `, `._12` or `$_12`.
            Some(b't' | b'T') if name.is_empty() || name.starts_with([' ', '.', '$']) => {}
            Some(b't' | b'T') => self.name_type(name, ty, is_typedef),
            Some(b'F' | b'f') if code == code::FUNCTION => self.add_function(name, value, ty),
            Some(letter @ (b'p' | b'P' | b'R' | b'v' | b'a')) => {
                self.add_parameter(name, ty, letter, value);
            }
            Some(b'r') => self.add_variable(name, ty, places::register(value)),
            None if code == code::LOCAL => {
                self.add_variable(name, ty, Some(Place::Stack(value as i32)));
            }
            Some(b'G') => {
                if let Some(&address) = self.variables.get(name.as_str()) {
                    self.add_global(name, address, ty);
                }
            }
            Some(b'S' | b'V') => self.add_global(name, value, ty),
            _ => {}
        }
        Some(())
    }

    fn add_parameter(&mut self, name: String, ty: TypeId, letter: u8, value: u32) {
        let Some(index) = self.function else { return };
        let ty = if matches!(letter, b'v' | b'a') { self.builder.pointer_to(ty) } else { ty };
        let passed = self.builder.get_mut(self.builder.resolve(ty).unwrap_or(ty));
        let is_float = passed.kind == TypeKind::Float && passed.size == 4;
        let earlier = &mut self.parameters[usize::from(is_float)];
        // Recent versions of GCC count from the frame pointer for a parameter that came in a register
        // and was stored. Only that puts such a parameter above the frame.
        let place = match letter {
            b'p' | b'v' if value as i32 >= 0 && *earlier < REGISTER_PARAMETERS => None,
            b'p' | b'v' => Some(Place::Stack(value as i32)),
            _ => places::register(value),
        };
        *earlier += 1;
        let function = &mut self.builder.functions[index];
        function.parameters.push(Parameter { name: name.clone(), ty });
        self.blocks.add_parameter(function, local(name, ty, place));
    }

    fn add_variable(&mut self, name: String, ty: TypeId, place: Option<Place>) {
        if let Some(index) = self.function {
            self.blocks.add_variable(&mut self.builder.functions[index], local(name, ty, place));
        }
    }

    fn name_type(&mut self, name: String, id: TypeId, is_typedef: bool) {
        let ty = self.builder.get_mut(self.builder.resolve(id).unwrap_or(id));
        let is_basic = matches!(ty.kind, TypeKind::Int { .. } | TypeKind::Float | TypeKind::Bool);
        if is_basic || !is_typedef {
            ty.name.get_or_insert_with(|| name.clone());
        }
        let is_own_name = is_basic && ty.name.as_ref() == Some(&name);
        if is_typedef && !is_own_name && name != "void" {
            self.builder.name(name, id);
        }
    }

    fn is_new(&mut self, address: u32, name: &str) -> bool {
        is_linked(address) && self.described.insert((address, name.into()))
    }

    fn add_function(&mut self, name: String, address: u32, result: TypeId) {
        self.function = None;
        let here = self.functions.get(&address);
        let size = here.map(|all| all.iter().find(|it| it.name == name).map(|it| it.size));
        // Another function has this address, so this one was dropped.
        if size == Some(None) || !self.is_new(address, &name) {
            return;
        }
        let (name, linkage_name) = split_name(name);
        self.function = Some(self.builder.functions.len());
        (self.blocks, self.parameters) = Default::default();
        let file = self.file.map(|file| self.builder.lines.name(file).to_owned());
        _ = self.builder.count(file.as_ref().map_or(0, String::len));
        self.builder.functions.push(Function {
            name,
            linkage_name,
            address,
            size: size.flatten().unwrap_or(0),
            parameters: Vec::new(),
            may_lack_parameters: false,
            is_variadic: false,
            result,
            overlay: None,
            file,
            locals: Vec::new(),
        });
    }

    fn add_global(&mut self, name: String, address: u32, ty: TypeId) {
        if self.is_new(address, &name) {
            let (name, linkage_name) = split_name(name);
            self.builder.globals.push(Global { name, linkage_name, address, ty, overlay: None });
        }
    }
}

/// A variable that lives everywhere, until its block and its function are known.
fn local(name: String, ty: TypeId, place: Option<Place>) -> Local {
    Local { name, ty, places: place.map(|place| (0..u32::MAX, place)).into_iter().collect() }
}

/// `Move` and `Move__5CLOUD`, for the latter.
fn split_name(name: String) -> (String, Option<String>) {
    let Some(full) = demangle(&name) else { return (name, None) };
    let plain = demangle::without_parameters(&full);
    let class_end =
        plain.rfind("::").filter(|&at| !plain.ends_with('>') || !plain[..at].contains('<'));
    (plain[class_end.map_or(0, |at| at + 2)..].into(), Some(name))
}

impl Leftovers {
    /// Every field states its width, and only its type's size tells whether it is a bit field.
    pub fn settle(self, info: &mut DebugInfo) {
        info.unread = self.unread;
        for id in self.structs {
            let mut kind = std::mem::take(&mut info.types[id.0 as usize].kind);
            if let TypeKind::Struct { fields, .. } = &mut kind {
                for field in fields {
                    let ty = &mut info.types[field.ty.0 as usize];
                    let Some(bits) = field.bits else { continue };
                    // GCC 2's `bool` has four bytes, which only its uses tell.
                    if ty.kind == TypeKind::Bool && bits.width == 32 {
                        ty.size = 4;
                    }
                    let is_integer = matches!(
                        ty.kind,
                        TypeKind::Int { .. } | TypeKind::Enum { .. } | TypeKind::Bool
                    );
                    let is_whole = bits.offset == 0 && bits.width / 8 >= ty.size;
                    field.bits = (is_integer && !is_whole && bits.width > 0).then_some(bits);
                }
            }
            info.types[id.0 as usize].kind = kind;
        }
    }
}
