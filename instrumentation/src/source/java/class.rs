//! The structure of a class file, as chapter 4 of the Java Virtual Machine Specification gives it.

use std::ops::Range;

pub const UTF8: u8 = 1;
pub const CLASS: u8 = 7;
pub const STRING: u8 = 8;
pub const METHOD: u8 = 10;
pub const NAME_AND_TYPE: u8 = 12;
/// The flag of a method that the compiler has made only to call another.
const BRIDGE: u16 = 0x40;

/// Takes big-endian numbers and slices from the start of some bytes.
#[derive(Clone, Copy)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    pub fn u8(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub fn u16(&mut self) -> Option<u16> {
        Some(u16::from_be_bytes(self.bytes(2)?.try_into().ok()?))
    }

    pub fn i32(&mut self) -> Option<i32> {
        Some(i32::from_be_bytes(self.bytes(4)?.try_into().ok()?))
    }

    /// Bytes that follow their number.
    fn counted(&mut self) -> Option<&'a [u8]> {
        let length = self.i32()?.try_into().ok()?;
        self.bytes(length)
    }

    /// Rows of `N` numbers, which follow their number.
    pub fn table<const N: usize>(&mut self) -> Option<Vec<[u16; N]>> {
        let count = usize::from(self.u16()?);
        let numbers = self.bytes(2 * N * count)?.as_chunks().0;
        let rows = numbers.as_chunks::<N>().0.iter();
        Some(rows.map(|row| row.map(u16::from_be_bytes)).collect())
    }

    /// The index of each one's name, and its contents.
    fn attributes(&mut self) -> Option<Vec<(u16, &'a [u8])>> {
        (0..self.u16()?)
            .map(|_| Some((self.u16()?, self.counted()?)))
            .collect()
    }
}

/// A method that has code of the program's.
pub struct Method<'a> {
    pub name: String,
    /// Where the contents of its `Code` attribute are in the file.
    pub range: Range<usize>,
    pub most_operands: u16,
    pub variables: u16,
    pub code: &'a [u8],
    /// The start, the end, the handler and the class of each `try`.
    pub handlers: Vec<[u16; 4]>,
    pub attributes: Vec<(u16, &'a [u8])>,
}

pub struct Class<'a> {
    pub bytes: &'a [u8],
    /// The tag and the contents of each constant, by its index.
    pub constants: Vec<(u8, &'a [u8])>,
    /// Where those end in the file.
    pub constants_end: usize,
    /// As in `org/example/Main`.
    pub name: String,
    /// The name of its source file, without folders.
    pub source: Option<String>,
    pub methods: Vec<Method<'a>>,
}

impl<'a> Class<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let mut reader = Reader(bytes.strip_prefix(b"\xca\xfe\xba\xbe")?.get(4..)?);
        let constants = constants(&mut reader)?;
        let mut class = Self {
            bytes,
            constants,
            constants_end: bytes.len() - reader.0.len(),
            name: String::new(),
            source: None,
            methods: Vec::new(),
        };
        let [_flags, this, _superclass] = [reader.u16()?, reader.u16()?, reader.u16()?];
        class.name = class.text(class.reference(this, 0)?)?;
        reader.table::<1>()?;
        for _field in 0..reader.u16()? {
            reader.bytes(6)?;
            reader.attributes()?;
        }
        for _ in 0..reader.u16()? {
            let [flags, name, _descriptor] = [reader.u16()?, reader.u16()?, reader.u16()?];
            let (name, attributes) = (class.text(name)?, reader.attributes()?);
            let is_generated = flags & BRIDGE != 0 || name.starts_with("access$");
            if let Some(mut body) = class
                .attribute(&attributes, "Code")
                .filter(|_| !is_generated)
            {
                let start = body.0.as_ptr().addr() - bytes.as_ptr().addr();
                class.methods.push(Method {
                    name,
                    range: start..start + body.0.len(),
                    most_operands: body.u16()?,
                    variables: body.u16()?,
                    code: body.counted()?,
                    handlers: body.table()?,
                    attributes: body.attributes()?,
                });
            }
        }
        let source = class.attribute(&reader.attributes()?, "SourceFile");
        class.source = source.and_then(|mut body| class.text(body.u16()?));
        Some(class)
    }

    /// The constant with an index, if it is a text.
    pub fn text(&self, index: u16) -> Option<String> {
        let (tag, bytes) = self.constants.get(usize::from(index))?;
        (*tag == UTF8).then(|| String::from_utf8_lossy(bytes).into())
    }

    /// One of the indices that the constant with an index consists of.
    pub fn reference(&self, index: u16, position: usize) -> Option<u16> {
        let (_, bytes) = self.constants.get(usize::from(index))?;
        Reader(bytes.get(2 * position..)?).u16()
    }

    pub fn attribute(&self, all: &[(u16, &'a [u8])], name: &str) -> Option<Reader<'a>> {
        let is_named =
            |index: u16| self.constants.get(usize::from(index)) == Some(&(UTF8, name.as_bytes()));
        all.iter()
            .find_map(|(index, body)| is_named(*index).then_some(Reader(body)))
    }
}

fn constants<'a>(reader: &mut Reader<'a>) -> Option<Vec<(u8, &'a [u8])>> {
    let (count, mut all) = (usize::from(reader.u16()?), vec![(0, &[][..])]);
    while all.len() < count {
        let tag = reader.u8()?;
        let length = match tag {
            UTF8 => reader.u16()?.into(),
            CLASS | STRING | 16 | 19 | 20 => 2,
            15 => 3,
            3 | 4 | 9..=12 | 17 | 18 => 4,
            5 | 6 => 8,
            _ => return None,
        };
        all.push((tag, reader.bytes(length)?));
        // A long or a double takes two indices.
        all.extend(matches!(tag, 5 | 6).then_some((0, &[][..])));
    }
    Some(all)
}
