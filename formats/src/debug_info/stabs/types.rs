//! The types in a line of STABS.
//!
//! A type is a number, `12` or `(1,12)`. Where it is first used, `=` and its definition follow, and
//! a definition begins with a letter for its kind: `(1,5)=*(1,3)` is a pointer.

use rustc_hash::FxHashMap;

use crate::debug_info::builder::{Builder, Key};
use crate::debug_info::{Bits, Field, Type, TypeId, TypeKind};
use crate::{limits, printable};

/// Tells apart the type numbers of different source and header files.
#[derive(Default)]
pub(super) struct Numbering {
    /// For each file number of this unit, a number that no other file has.
    files: FxHashMap<i32, u32>,
    headers_in_unit: i32,
    /// By name and checksum. A linker keeps one copy of a header's types for all units.
    headers: FxHashMap<(Vec<u8>, u32), u32>,
    files_so_far: u32,
    /// The size of this unit's `long`, which is 8 on the EE and 4 on the IOP.
    long_bytes: Option<u32>,
    pub structs: Vec<TypeId>,
}

impl Numbering {
    pub fn begin_unit(&mut self) {
        (self.files, self.headers_in_unit, self.long_bytes) = Default::default();
    }

    pub fn add_header(&mut self, name: &[u8], checksum: u32, is_repeat: bool) {
        let header = (name.to_vec(), checksum);
        let earlier = self.headers.get(&header).copied().filter(|_| is_repeat);
        let file = earlier.unwrap_or_else(|| self.new_file());
        self.headers.insert(header, file);
        self.headers_in_unit += 1;
        self.files.insert(self.headers_in_unit, file);
    }

    fn new_file(&mut self) -> u32 {
        self.files_so_far += 1;
        self.files_so_far
    }

    fn key(&mut self, file: i32, number: i32) -> Key {
        let unique = self.files.get(&file).copied().unwrap_or_else(|| self.new_file());
        self.files.insert(file, unique);
        Key::Stabs(unique, number)
    }
}

/// Reads one line. Each method gives `None` where the line is cut short or makes no sense.
pub(super) struct Line<'a> {
    rest: &'a [u8],
    numbering: &'a mut Numbering,
    builder: &'a mut Builder,
    /// The name that the line gives to its type, if any.
    name: &'a str,
    depth: usize,
}

fn sized(size: u32, kind: TypeKind) -> Type {
    Type { name: None, size, kind }
}

impl<'a> Line<'a> {
    pub fn new(text: &'a [u8], numbering: &'a mut Numbering, builder: &'a mut Builder) -> Self {
        Self { rest: text, numbering, builder, name: "", depth: 0 }
    }

    pub fn eat(&mut self, text: &[u8]) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, text: &[u8]) -> Option<()> {
        self.eat(text).then_some(())
    }

    fn next(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn at_number(&self) -> bool {
        matches!(self.rest.first(), Some(b'0'..=b'9' | b'(' | b'-'))
    }

    /// The letter after the name. A local variable has none.
    pub fn letter(&mut self) -> Option<u8> {
        if self.at_number() { None } else { self.next() }
    }

    /// The text before the next `end`, which is passed too.
    fn until(&mut self, end: u8) -> Option<&'a [u8]> {
        let text = self.rest.split_off(..self.rest.iter().position(|&byte| byte == end)?)?;
        self.next().map(|_| text)
    }

    /// Decimal, or octal with a leading zero: its sign and its size.
    fn big_number(&mut self) -> Option<(bool, u128)> {
        let is_negative = self.eat(b"-");
        let len = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let digits = str::from_utf8(self.rest.split_off(..len)?).ok()?;
        let radix = if digits.starts_with('0') { 8 } else { 10 };
        Some((is_negative, u128::from_str_radix(digits, radix).ok()?))
    }

    fn number(&mut self) -> Option<i64> {
        let (is_negative, size) = self.big_number()?;
        Some(if is_negative { (size as i64).wrapping_neg() } else { size as i64 })
    }

    fn number_before(&mut self, end: &[u8]) -> Option<i64> {
        self.number().filter(|_| self.eat(end))
    }

    /// The name before a colon. Template arguments may hold colons and any character in quotes.
    fn name(&mut self) -> Option<String> {
        let is_operator = self.rest.starts_with(b"operator") || self.rest.starts_with(b"op$");
        let (mut depth, mut len) = (0, 0);
        loop {
            match self.rest.get(len..)? {
                [b':', ..] if depth == 0 => break,
                [b'\'', _, b'\'', ..] => len += 2,
                [b'<', ..] if !is_operator => depth += 1,
                [b'>', ..] if depth > 0 => depth -= 1,
                _ => {}
            }
            len += 1;
        }
        let name = String::from_utf8_lossy(&self.rest[..len.min(limits::NAME_BYTES)]);
        self.rest = &self.rest[len + 1..];
        Some(printable(&name).into_owned())
    }

    /// The name that begins the line, which may have a namespace.
    pub fn symbol_name(&mut self) -> Option<String> {
        let mut name = self.name()?;
        while name.len() < limits::NAME_BYTES && self.eat(b":") {
            name = format!("{name}::{}", self.name()?);
        }
        Some(name)
    }

    /// The line's type, which a typedef calls `name`.
    pub fn top_type(mut self, name: &'a str) -> Option<TypeId> {
        self.name = name;
        self.ty()
    }

    fn ty(&mut self) -> Option<TypeId> {
        let key = if self.eat(b"(") {
            let (file, number) = (self.number_before(b",")?, self.number_before(b")")?);
            self.numbering.key(file as i32, number as i32)
        } else if self.rest.first()?.is_ascii_digit() {
            let number = self.number()?;
            self.numbering.key(0, number as i32)
        } else {
            let key = Key::Stabs(self.numbering.new_file(), 0);
            return self.definition(key, None);
        };
        if self.eat(b"=") { self.definition(key, None) } else { Some(self.builder.id(key)) }
    }

    /// `size` is what an attribute before the definition has stated.
    fn definition(&mut self, key: Key, size: Option<u32>) -> Option<TypeId> {
        self.builder.count(0).ok().filter(|()| self.depth < limits::TYPE_DEPTH)?;
        self.depth += 1;
        let id = self.builder.id(key);
        let letter = if self.eat(b"-") { Some(b'-') } else { self.letter() };
        let ty = match letter {
            // Another name for a type, a `const` or a `volatile`. Only `void` is itself.
            None | Some(b'k' | b'B') => {
                let target = self.ty()?;
                let is_void = self.builder.resolve(target).ok()? == id;
                self.builder.alias(key, None, if is_void { TypeId::VOID } else { target });
                None
            }
            Some(b'@') if self.at_number() => Some(self.member_pointer()?),
            Some(b'@') => {
                let size = if self.eat(b"s") { Some(self.number()? as u32 / 8) } else { size };
                self.until(b';')?;
                self.definition(key, size)?;
                None
            }
            Some(b'*' | b'&') => Some(sized(4, TypeKind::Pointer(self.ty()?))),
            Some(b'f') => Some(sized(
                0,
                TypeKind::Function {
                    parameters: Vec::new(),
                    result: self.ty()?,
                    is_variadic: false,
                },
            )),
            Some(b'#') => Some(self.method()?),
            Some(b'r') => Some(self.range()?),
            Some(b'a') => Some(self.array()?),
            Some(b'e') => Some(self.enumeration()?),
            Some(letter @ (b's' | b'u')) => {
                self.numbering.structs.push(id);
                Some(self.structure(letter == b'u')?)
            }
            Some(b'x') => Some(self.declaration()?),
            Some(b'R') => Some(self.complex()?),
            // Of the numbered basic types, GCC uses only `bool`.
            Some(b'-') => {
                let kind = if self.number()? == 16 { TypeKind::Bool } else { TypeKind::Opaque };
                self.eat(b";");
                Some(sized(4, kind))
            }
            Some(_) => return None,
        };
        if let Some(ty) = ty {
            let name = ty.name.or_else(|| self.builder.get_mut(id).name.take());
            self.builder.define(key, Type { name, size: size.unwrap_or(ty.size), kind: ty.kind });
        }
        self.depth -= 1;
        Some(id)
    }

    /// `type;least;most;` for an integer, and `type;bytes;0;` for a float.
    fn range(&mut self) -> Option<Type> {
        self.ty()?;
        self.expect(b";")?;
        let (_, least) = self.big_number().filter(|_| self.eat(b";"))?;
        let (is_open, most) = self.big_number().filter(|_| self.eat(b";"))?;
        if most == 0 && least > 0 {
            return Some(sized(least.min(16) as u32, TypeKind::Float));
        }
        let (size, signed) = match self.name {
            // `0;-1;` is any integer too large for the compiler to write. Only its name tells.
            "unsigned int" if is_open => (4, false),
            "long unsigned int" if is_open => (self.numbering.long_bytes.unwrap_or(8), false),
            name if is_open && name.contains("long") && !name.contains("128") => {
                (8, !name.contains("unsigned"))
            }
            name if is_open => (16, !name.contains("uint") && !name.starts_with('u')),
            _ => {
                // A plain `char` is written as 0 to 127.
                let signed = least != 0 || most == 127;
                let bits = u128::BITS - most.leading_zeros() + u32::from(signed);
                (bits.div_ceil(8).next_power_of_two().min(16), signed)
            }
        };
        if self.name == "long int" {
            self.numbering.long_bytes = Some(size);
        }
        Some(sized(size, TypeKind::Int { signed }))
    }

    /// `r`, the index's type, `;first;last;` and the element's type.
    fn array(&mut self) -> Option<Type> {
        self.expect(b"r")?;
        self.ty()?;
        self.expect(b";")?;
        let (first, last) = (self.number_before(b";")?, self.number_before(b";")?);
        // An open array's last index is -1, which some compilers write as 4294967295.
        let count = last.wrapping_sub(first).wrapping_add(1) as u32;
        Some(sized(0, TypeKind::Array { element: self.ty()?, count }))
    }

    fn enumeration(&mut self) -> Option<Type> {
        let mut values = Vec::new();
        while !self.eat(b";") {
            self.builder.count(0).ok()?;
            values.push((self.name()?, self.number_before(b",")?));
        }
        let is_bool = values.iter().map(|(name, _)| name).eq(["False", "True"]);
        Some(if is_bool && matches!(self.name, "" | "bool" | "_Bool") {
            sized(1, TypeKind::Bool)
        } else {
            sized(4, TypeKind::Enum { values })
        })
    }

    /// A struct, union or enum by its name alone.
    fn declaration(&mut self) -> Option<Type> {
        let kind = match self.next()? {
            b'e' => TypeKind::Enum { values: Vec::new() },
            letter => TypeKind::Struct { fields: Vec::new(), is_union: letter == b'u' },
        };
        Some(Type { name: Some(self.name()?), size: 0, kind })
    }

    /// `class;bytes;0;`. Classes 3 to 5 are complex numbers.
    fn complex(&mut self) -> Option<Type> {
        let (class, size) = (self.number_before(b";")?, self.number_before(b";")?);
        self.eat(b"0;");
        let kind = if (3..=5).contains(&class) { TypeKind::Opaque } else { TypeKind::Float };
        Some(sized(size as u32, kind))
    }

    fn member_pointer(&mut self) -> Option<Type> {
        self.ty()?;
        self.expect(b",")?;
        self.ty().map(|_| sized(4, TypeKind::Opaque))
    }

    /// `#result;`, or `class,result,parameter,...;` where a last `void` means no more.
    fn method(&mut self) -> Option<Type> {
        if !self.eat(b"#") {
            self.ty()?;
            self.expect(b",")?;
        }
        let (result, mut parameters) = (self.ty()?, Vec::new());
        while self.eat(b",") {
            parameters.push(self.ty()?);
        }
        self.eat(b";");
        let end = parameters.pop_if(|last| self.builder.resolve(*last) == Ok(TypeId::VOID));
        let is_variadic = end.is_none() && !parameters.is_empty();
        Some(sized(0, TypeKind::Function { parameters, result, is_variadic }))
    }

    /// The size, the base classes, the fields and methods, and `;`.
    fn structure(&mut self, is_union: bool) -> Option<Type> {
        // The line's name is not that of the types within.
        self.name = "";
        let size = self.number()? as u32;
        let mut fields = Vec::new();
        if self.eat(b"!") {
            for _ in 0..self.number_before(b",")? {
                let (is_virtual, _access) = (self.next()? == b'1', self.next()?);
                let offset = (self.number_before(b",")? / 8) as u32;
                let ty = self.ty().filter(|_| self.eat(b";"))?;
                // A virtual base has no fixed place.
                let base = Field { name: String::new(), offset, ty, bits: None, is_base: true };
                fields.extend((!is_virtual).then_some(base));
            }
        }
        while !self.eat(b";") {
            self.builder.count(0).ok()?;
            let name = self.name()?;
            if self.eat(b":") {
                self.overloads()?;
            } else {
                self.field(name, &mut fields)?;
            }
        }
        // The base class that holds the pointer to the virtual table.
        if self.eat(b"~%") {
            self.ty()?;
            self.expect(b";")?;
        }
        Some(sized(size, TypeKind::Struct { fields, is_union }))
    }

    /// `type,offset,width;` in bits. A static member has `type:name;`, and no place in the object.
    fn field(&mut self, name: String, fields: &mut Vec<Field>) -> Option<()> {
        if self.eat(b"/") {
            self.next()?;
        }
        let ty = self.ty()?;
        if self.eat(b":") {
            return self.until(b';').map(drop);
        }
        self.expect(b",")?;
        let first = u32::try_from(self.number()?).ok()?;
        // GCC 2 gives no width for its pointers to a virtual table (`$vf12`) or base (`$vb12`).
        let width = if self.eat(b",") { self.number()? as u32 } else { 0 };
        self.expect(b";")?;
        // `int : 0` only aligns the next member.
        if name.is_empty() && width == 0 {
            return Some(());
        }
        let name =
            if name.starts_with("$vf") || name.starts_with(".vf") { "_vptr".into() } else { name };
        let bits = Some(Bits { offset: first % 8, width });
        fields.push(Field { name, offset: first / 8, ty, bits, is_base: false });
        Some(())
    }

    /// The methods of one name. They are not kept, but may define types that later lines use.
    fn overloads(&mut self) -> Option<()> {
        while !self.eat(b";") {
            self.ty()?;
            self.expect(b":")?;
            self.until(b';')?;
            // Its access, whether it is const, and `.` for plain, `?` for static or `*` for virtual.
            self.next()?;
            self.rest = self.rest.get(usize::from(self.rest.first()?.is_ascii_uppercase())..)?;
            if self.next()? == b'*' {
                self.number_before(b";")?;
                self.ty()?;
                self.expect(b";")?;
            }
        }
        Some(())
    }
}
