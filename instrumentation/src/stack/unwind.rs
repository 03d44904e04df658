//! Following `.eh_frame` from a sample's registers to its callers.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, Encoding, EndianSlice, EvaluationResult,
    Expression, LittleEndian, Location, Register, RegisterRule, UnwindContext, UnwindSection,
    Value,
};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSegment, ReadCache, ReadRef};
use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};

use super::sample::{Sample, executable_of};
use super::{Frame, Stack};
use crate::Runtime;
use crate::arch::{ADDRESS_BYTES, FRAME_POINTER, INSTRUCTION_POINTER, Registers, STACK_POINTER};
use crate::process::Pid;

/// Turns samples into stacks. It keeps the tables of each file that it has met.
pub struct Unwinder {
    root: PathBuf,
    executable: PathBuf,
    directory: PathBuf,
    tables: HashMap<PathBuf, Option<Tables>>,
}

struct Tables {
    /// The path of the file, with symbolic links resolved.
    path: String,
    addresses: Range<u64>,
    bases: BaseAddresses,
    index: Vec<u8>,
    frames: Vec<u8>,
}

/// The result of unwinding one frame.
struct Step {
    function: u64,
    /// None at the end of the stack.
    caller: Option<Registers>,
    /// Whether the caller was stopped by a signal, and so is not behind a call.
    is_signal: bool,
}

impl Unwinder {
    /// A stack is cut off here. A callback of a toolkit is some thirty frames deep.
    const MOST_FRAMES: usize = 200;

    /// For a program that was started in `directory`, and to which `root` is `/`.
    pub fn new(root: PathBuf, executable: PathBuf, directory: PathBuf) -> Self {
        Self {
            root,
            executable,
            directory,
            tables: HashMap::new(),
        }
    }

    /// The stack of the fault or the exit that is on record.
    pub fn of_end(&mut self, runtime: &Runtime) -> Stack {
        self.unwind(Sample::left_in(runtime))
    }

    /// The stack of a living thread, if it has the runtime and can be interrupted.
    pub fn of_thread(&mut self, runtime: &Runtime, process: Pid, id: Pid) -> Option<Stack> {
        Some(self.unwind(Sample::of_thread(runtime, process, id)?))
    }

    /// The stack on which a line was printed, if it has left a sample.
    pub fn of_message(&mut self, runtime: &Runtime, fingerprint: u64) -> Option<Stack> {
        let mut events = runtime.shared().messages.iter();
        let event = events.find(|event| event.cause.load(SeqCst) == fingerprint)?;
        Some(self.unwind(Sample::of_event(event)))
    }

    /// The signal and the stack of the first helper to have crashed whose program `counts`.
    pub fn of_helper(
        &mut self,
        runtime: &Runtime,
        counts: impl Fn(&Path) -> bool,
    ) -> Option<(i32, Stack)> {
        let mut events = runtime.shared().helper_faults.iter();
        let event = events.find(|event| counts(&executable_of(event)))?;
        let signal = i32::try_from(event.cause.load(SeqCst)).ok();
        let signal = signal.filter(|signal| (1..32).contains(signal))?;
        Some((signal, self.unwind(Sample::of_event(event))))
    }

    /// The stack that has allocated a block. Call it after [`Runtime::live_blocks`], which lists the files.
    pub fn of_allocation(&mut self, runtime: &Runtime, stack: u16) -> Stack {
        let sample = Sample::left_in(runtime);
        let frame = |behind_call: u64| {
            let (tables, offset) = self.module_at(&sample, behind_call - 1)?;
            let step = tables.step(offset, &sample.registers, &sample);
            let function = step.map_or(offset, |step| step.function);
            Some(Frame {
                module: tables.path.clone(),
                offset,
                function,
            })
        };
        Stack {
            frames: runtime
                .backtrace(stack)
                .into_iter()
                .map(frame)
                .map(Option::unwrap_or_default)
                .collect(),
            ..Stack::default()
        }
    }

    fn unwind(&mut self, sample: Sample) -> Stack {
        Stack {
            frames: self.frames(&sample),
            script: sample.script,
            java: Vec::new(),
            is_overflow: sample.is_overflow,
        }
    }

    fn frames(&mut self, sample: &Sample) -> Vec<Frame> {
        let (mut stack, mut registers, mut is_behind_call) = (Vec::new(), sample.registers, false);
        while stack.len() < Self::MOST_FRAMES {
            let address = registers[INSTRUCTION_POINTER].wrapping_sub(is_behind_call.into());
            let module = self.module_at(sample, address);
            let step = module.and_then(|(tables, offset)| tables.step(offset, &registers, sample));
            let frame = module.map(|(tables, offset)| Frame {
                module: tables.path.clone(),
                offset,
                function: step.as_ref().map_or(offset, |step| step.function),
            });
            stack.push(frame.unwrap_or_default());
            let caller = match &step {
                Some(step) => step.caller,
                None => self.guess_caller(sample, registers, is_behind_call),
            };
            let Some(caller) = caller.filter(|caller| caller[INSTRUCTION_POINTER] != 0) else {
                break;
            };
            (registers, is_behind_call) = (caller, step.is_none_or(|step| !step.is_signal));
        }
        stack
    }

    /// Finds the caller of code that has no unwind table.
    ///
    /// A call through a wild pointer has pushed only its return address, and the
    /// kernel's own library and generated code keep a frame pointer.
    fn guess_caller(
        &mut self,
        sample: &Sample,
        mut registers: Registers,
        is_behind_call: bool,
    ) -> Option<Registers> {
        let mut slot = registers[STACK_POINTER];
        let top = sample.word(slot).filter(|_| !is_behind_call);
        if top.is_none_or(|address| self.module_at(sample, address).is_none()) {
            let frame = Some(registers[FRAME_POINTER]).filter(|frame| *frame >= slot)?;
            registers[FRAME_POINTER] = sample.word(frame)?;
            slot = frame.wrapping_add(ADDRESS_BYTES.into());
        }
        registers[INSTRUCTION_POINTER] = sample.word(slot)?;
        registers[STACK_POINTER] = slot.wrapping_add(ADDRESS_BYTES.into());
        Some(registers)
    }

    /// The file that is loaded at an address, and the address in that file.
    fn module_at(&mut self, sample: &Sample, address: u64) -> Option<(&Tables, u64)> {
        let below = sample.modules.iter().filter(|(bias, _)| *bias <= address);
        let (bias, name) = below.max_by_key(|(bias, _)| *bias)?;
        let executable = sample.executable.as_ref().unwrap_or(&self.executable);
        let path = if name.as_os_str().is_empty() {
            executable.clone()
        } else {
            self.directory.join(name)
        };
        let entry = self.tables.entry(path);
        let tables = entry.or_insert_with_key(|path| Tables::of(&self.root, path));
        let tables = tables.as_ref()?;
        let offset = address - bias;
        let is_inside = tables.addresses.contains(&offset);
        is_inside.then_some((tables, offset))
    }
}

impl Tables {
    fn of(root: &Path, path: &Path) -> Option<Self> {
        if path.ends_with(Runtime::FILE_NAME) {
            return Self::parse(Runtime::LIBRARY, Runtime::FILE_NAME.as_ref());
        }
        // The name comes from the target's memory, and opening a pipe would block.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let folder = File::open(root).ok()?;
        let file = openat2(folder, path, flags, Mode::empty(), ResolveFlags::IN_ROOT).ok()?;
        let outside = std::fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).ok()?;
        let path = Path::new("/").join(outside.strip_prefix(root).ok()?);
        Self::parse(&ReadCache::new(File::from(file)), &path)
    }

    fn parse<'a>(bytes: impl ReadRef<'a>, path: &Path) -> Option<Self> {
        let file = ElfFile64::<Endianness, _>::parse(bytes).ok()?;
        let section = |name: &str| {
            let section = file.section_by_name(name);
            let found = section.and_then(|one| Some((one.address(), one.data().ok()?.to_vec())));
            found.unwrap_or_default()
        };
        let (index_address, index) = section(".eh_frame_hdr");
        let (frames_address, frames) = section(".eh_frame");
        let starts = file.segments().map(|segment| segment.address());
        let segments = file.segments();
        let ends = segments.map(|one| one.address().saturating_add(one.size()));
        Some(Self {
            path: path.to_string_lossy().into_owned(),
            addresses: starts.min()?..ends.max()?,
            bases: BaseAddresses::default()
                .set_eh_frame_hdr(index_address)
                .set_eh_frame(frames_address),
            index,
            frames,
        })
    }

    fn step(&self, offset: u64, registers: &Registers, sample: &Sample) -> Option<Step> {
        let frames = EhFrame::new(&self.frames, LittleEndian);
        let index = EhFrameHdr::new(&self.index, LittleEndian);
        let index = index.parse(&self.bases, ADDRESS_BYTES).ok()?;
        let function = index
            .table()?
            .fde_for_address(&frames, &self.bases, offset, EhFrame::cie_from_offset)
            .ok()?;
        let mut context = UnwindContext::new();
        let row = function
            .unwind_info_for_address(&frames, &self.bases, &mut context, offset)
            .ok()?;

        let compute = |expression: &gimli::UnwindExpression<usize>, start: Option<u64>| {
            let (expression, encoding) = (expression.get(&frames).ok()?, function.cie().encoding());
            evaluate(expression, encoding, start, registers, sample)
        };
        let caller = || {
            let frame = match row.cfa() {
                CfaRule::RegisterAndOffset { register, offset } => {
                    value_of(*register, registers)?.wrapping_add_signed(*offset)
                }
                CfaRule::Expression(expression) => compute(expression, None)?,
            };
            let mut caller = *registers;
            (caller[STACK_POINTER], caller[INSTRUCTION_POINTER]) = (frame, 0);
            for (register, rule) in row.registers() {
                let value = match rule {
                    RegisterRule::Offset(offset) => sample.word(frame.wrapping_add_signed(*offset)),
                    RegisterRule::ValOffset(offset) => Some(frame.wrapping_add_signed(*offset)),
                    RegisterRule::Register(other) => value_of(*other, registers),
                    RegisterRule::Expression(expression) => {
                        compute(expression, Some(frame)).and_then(|address| sample.word(address))
                    }
                    RegisterRule::ValExpression(expression) => compute(expression, Some(frame)),
                    _ => None,
                };
                // A slot that an epilogue has popped is not in the sample, and its register is right.
                if let (Some(cell), Some(value)) = (caller.get_mut(usize::from(register.0)), value)
                {
                    *cell = value;
                }
            }
            Some(caller)
        };
        Some(Step {
            function: function.initial_address(),
            caller: caller(),
            is_signal: function.is_signal_trampoline(),
        })
    }
}

fn value_of(register: Register, registers: &Registers) -> Option<u64> {
    registers.get(usize::from(register.0)).copied()
}

/// Signal frames and functions that align their stack describe themselves with expressions.
fn evaluate(
    expression: Expression<EndianSlice<LittleEndian>>,
    encoding: Encoding,
    start: Option<u64>,
    registers: &Registers,
    sample: &Sample,
) -> Option<u64> {
    let mut evaluation = expression.evaluation(encoding);
    evaluation.set_max_iterations(1000);
    if let Some(start) = start {
        evaluation.set_initial_value(start);
    }
    let mut state = evaluation.evaluate();
    loop {
        state = match state.ok()? {
            EvaluationResult::Complete => break,
            EvaluationResult::RequiresMemory { address, .. } => {
                evaluation.resume_with_memory(Value::Generic(sample.word(address)?))
            }
            EvaluationResult::RequiresRegister { register, .. } => {
                evaluation.resume_with_register(Value::Generic(value_of(register, registers)?))
            }
            _ => return None,
        };
    }
    match evaluation.result().first()?.location {
        Location::Address { address } => Some(address),
        _ => None,
    }
}
