//! Putting a probe at the start of each block of a class.
//!
//! A probe leaves the operands and the variables as they were, so all that is left to do is to move each
//! offset that points into the code. It has eight bytes, which keeps the tables of switches aligned.

use pixelfuzz_protocol::classes::{AGENT_CLASS, LOW_BITS};

use super::class::{CLASS, Class, METHOD, Method, NAME_AND_TYPE, Reader, UTF8};
use super::code::Code;

const PROBE_BYTES: usize = 8;
const BYTE_CONSTANT: u8 = 16;
const SHORT_CONSTANT: u8 = 17;
const INVOKE_STATIC: u8 = 184;

/// The class file with probes, whose numbers begin at `first`. A method that would grow past one of the
/// machine's limits stays as it is, and its probes are never hit.
pub fn with_probes(class: &Class, codes: &[Code], mut first: usize) -> Option<Vec<u8>> {
    let count = u16::try_from(class.constants.len() + 6).ok()?;
    let index = |number: u16| (count - 6 + number).to_be_bytes();
    let mut file = [
        &class.bytes[..8],
        &count.to_be_bytes(),
        &class.bytes[10..class.constants_end],
    ]
    .concat();
    for text in [AGENT_CLASS.to_bytes(), b"hit", b"(II)V"] {
        file.extend([UTF8, 0, text.len().try_into().ok()?].iter().chain(text));
    }
    file.extend(
        [
            &[CLASS][..],
            &index(0),
            &[NAME_AND_TYPE],
            &index(1),
            &index(2),
        ]
        .concat(),
    );
    file.extend([&[METHOD][..], &index(3), &index(4)].concat());

    let mut copied = class.constants_end;
    for (method, code) in class.methods.iter().zip(codes) {
        if let Some(body) = Rewriter(code).body(class, method, first, index(5)) {
            file.extend(&class.bytes[copied..method.range.start - 4]);
            file.extend(counted(&body)?);
            copied = method.range.end;
        }
        first += code.blocks.len();
    }
    file.extend(&class.bytes[copied..]);
    Some(file)
}

fn counted(bytes: &[u8]) -> Option<Vec<u8>> {
    Some([&u32::try_from(bytes.len()).ok()?.to_be_bytes(), bytes].concat())
}

/// Rows of numbers after their count, each as `change` makes it.
fn table<const N: usize>(
    rows: &[[u16; N]],
    change: impl Fn([u16; N]) -> Option<[u16; N]>,
) -> Option<Vec<u8>> {
    let mut bytes = Vec::from(u16::try_from(rows.len()).ok()?.to_be_bytes());
    for row in rows {
        bytes.extend(change(*row)?.map(u16::to_be_bytes).as_flattened());
    }
    Some(bytes)
}

#[derive(Clone, Copy)]
struct Rewriter<'a>(&'a Code);

impl Rewriter<'_> {
    /// Where a jump to an offset now leads, which is to the probe if there is one.
    fn target(self, offset: impl Into<usize>) -> Option<u16> {
        let offset = offset.into();
        let probes = self.0.blocks.partition_point(|(start, _)| *start < offset);
        (offset + PROBE_BYTES * probes).try_into().ok()
    }

    /// Where the instruction at an offset itself now is.
    fn instruction(self, offset: impl Into<usize>) -> Option<u16> {
        Some(self.target(offset.into() + 1)? - 1)
    }

    /// The contents of the method's new `Code` attribute.
    fn body(self, class: &Class, method: &Method, first: usize, hit: [u8; 2]) -> Option<Vec<u8>> {
        let sizes = [method.most_operands.checked_add(2)?, method.variables];
        let mut body = sizes.map(u16::to_be_bytes).concat();
        body.extend(counted(&self.code(method.code, first, hit)?)?);
        body.extend(table(&method.handlers, |[start, end, handler, class]| {
            Some([
                self.target(start)?,
                self.target(end)?,
                self.target(handler)?,
                class,
            ])
        })?);
        let mut kept = Vec::new();
        for (name, contents) in &method.attributes {
            let mut reader = Reader(contents);
            let contents = match &*class.text(*name)? {
                "StackMapTable" => self.frames(reader)?,
                "LineNumberTable" => table(&reader.table()?, |[start, line]| {
                    Some([self.target(start)?, line])
                })?,
                // The text of a `NullPointerException` takes its names from here.
                "LocalVariableTable" => {
                    table(&reader.table()?, |[start, length, name, kind, slot]| {
                        let (start, end) = (
                            self.target(start)?,
                            self.target(start.checked_add(length)?)?,
                        );
                        Some([start, end - start, name, kind, slot])
                    })?
                }
                // The others are only for debuggers and compilers.
                _ => continue,
            };
            kept.push([name.to_be_bytes().into(), counted(&contents)?].concat());
        }
        body.extend(u16::try_from(kept.len()).ok()?.to_be_bytes());
        body.extend(kept.concat());
        Some(body)
    }

    fn code(self, old: &[u8], first: usize, hit: [u8; 2]) -> Option<Vec<u8>> {
        let (mut new, mut blocks) = (Vec::new(), self.0.blocks.iter().zip(first..).peekable());
        self.target(old.len())?;
        for (bytes, jumps) in &self.0.instructions {
            if let Some((_, number)) = blocks.next_if(|((start, _), _)| *start == bytes.start) {
                let high = i8::try_from(number >> LOW_BITS).ok()?.cast_unsigned();
                let [a, b] = u16::try_from(number % (1 << LOW_BITS)).ok()?.to_be_bytes();
                new.extend([
                    BYTE_CONSTANT,
                    high,
                    SHORT_CONSTANT,
                    a,
                    b,
                    INVOKE_STATIC,
                    hit[0],
                    hit[1],
                ]);
            }
            let moved = new.len() - bytes.start;
            new.extend(&old[bytes.clone()]);
            for (operand, target) in jumps {
                let distance =
                    i32::from(self.target(*target)?) - i32::from(self.instruction(bytes.start)?);
                if operand.len() == 2 {
                    i16::try_from(distance).ok()?;
                }
                new.get_mut(operand.start + moved..operand.end + moved)?
                    .copy_from_slice(&distance.to_be_bytes()[4 - operand.len()..]);
            }
        }
        Some(new)
    }

    /// The types that the verifier expects at each target. Each frame gives its distance from the last, and
    /// gets the long form, since the short ones have room for only 63 bytes.
    fn frames(self, mut reader: Reader) -> Option<Vec<u8>> {
        const SAME: u8 = 251;
        const ONE_OPERAND: u8 = 247;
        const FULL: u8 = 255;
        let count = reader.u16()?;
        let (mut bytes, mut old, mut new) = (Vec::from(count.to_be_bytes()), 0_u16, 0);
        for _ in 0..count {
            let (kind, distance) = match reader.u8()? {
                short @ 0..64 => (SAME, short.into()),
                short @ 64..128 => (ONE_OPERAND, (short - 64).into()),
                kind => (kind, reader.u16()?),
            };
            let offset = old.checked_add(distance)?;
            let moved = self.target(offset)?;
            bytes.push(kind);
            bytes.extend(moved.checked_sub(new)?.to_be_bytes());
            (old, new) = (offset.checked_add(1)?, moved.checked_add(1)?);
            match kind {
                ONE_OPERAND => self.types(1, &mut reader, &mut bytes)?,
                FULL => {
                    for _variables_and_operands in 0..2 {
                        let count = reader.u16()?;
                        bytes.extend(count.to_be_bytes());
                        self.types(count, &mut reader, &mut bytes)?;
                    }
                }
                _ => self.types(kind.saturating_sub(SAME).into(), &mut reader, &mut bytes)?,
            }
        }
        Some(bytes)
    }

    fn types(self, count: u16, reader: &mut Reader, bytes: &mut Vec<u8>) -> Option<()> {
        const OBJECT: u8 = 7;
        /// It names the `new` that has made it.
        const UNINITIALIZED: u8 = 8;
        for _ in 0..count {
            let tag = reader.u8()?;
            bytes.push(tag);
            match tag {
                OBJECT => bytes.extend(reader.bytes(2)?),
                UNINITIALIZED => bytes.extend(self.instruction(reader.u16()?)?.to_be_bytes()),
                _ => {}
            }
        }
        Some(())
    }
}
