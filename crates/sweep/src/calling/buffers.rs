//! One target's arrays between guard pages, and one call on them.

use super::caller::{Caller, SENTINELS};
use super::findings::ResultPair;
use super::layout::{BufferLayout, MARGIN_ROOM};
use lastbit_error::Result;
use lastbit_float::{Args, MAX_ARGS, Type};
use lastbit_schema::CallFindingKind;
use lastbit_targets::{Column, Needs, Signature, with_word};

/// The bytes that fill the margins around each argument's array, and lastly around the results. They differ, so that a
/// stray copy from one array to another shows.
const FILLERS: [u8; MAX_ARGS + 1] = [0x3d, 0x3e, 0x41, 0xa5];
/// A device's calls are padded to a multiple of this,
/// since a driver may compile its kernel again for each size of launch.
const DEVICE_LAUNCH: usize = 2048;

/// An input that calls can use. A call is a list of indices into a table of these.
pub(super) struct TableEntry {
    pub args: Args,
    /// Results that need not be judged if they recur: the last ones that were judged, or for a sampled input those of a
    /// plain call.
    pub known: Option<ResultPair>,
}

pub(super) struct GuardedBuffers {
    pub needs: Needs,
    args: Vec<Column>,
    results: Column,
    /// The results of the last call. One that was not written is None.
    pub got: Vec<Option<u64>>,
}

impl GuardedBuffers {
    /// With room for a call of `longest` inputs.
    pub fn new(signature: &Signature, needs: Needs, longest: usize) -> Result<GuardedBuffers> {
        let column = |&kind: &Type| Column::guarded(kind, longest + DEVICE_LAUNCH + needs.group + MARGIN_ROOM);
        let args = signature.args.iter().map(column).collect::<Result<_>>()?;
        Ok(GuardedBuffers { needs, args, results: column(&Type::Float(signature.result))?, got: Vec::new() })
    }

    fn alignment(&self) -> usize {
        self.needs.array.map_or(64, |array| array.alignment)
    }

    /// Gives `layout` the offsets that a call of `len` inputs would have, without making the call.
    pub fn resolve(&self, layout: &mut BufferLayout, len: usize) {
        for (buffer, column) in self.args.iter().enumerate().chain([(MAX_ARGS, &self.results)]) {
            layout.place(buffer, column.kind().bytes(), len, self.alignment());
        }
    }

    /// Calls the target once, with the results pre-filled with `sentinel`. The call is padded with its last input to a
    /// length that the target accepts.
    #[allow(clippy::unnecessary_cast)]
    fn call(
        &mut self,
        caller: &mut Caller,
        table: &[TableEntry],
        call: &[u32],
        layout: &mut BufferLayout,
        sentinel: u64,
    ) -> Result<()> {
        let Needs { array, group, is_remote, .. } = self.needs;
        let multiple = array.map_or(if is_remote { group.max(DEVICE_LAUNCH) } else { group }, |array| array.multiple);
        let len = call.len().next_multiple_of(multiple);
        let alignment = self.alignment();
        let columns = self.args.iter_mut().enumerate().chain([(MAX_ARGS, &mut self.results)]);
        for (buffer, column) in columns {
            column.place(layout.place(buffer, column.kind().bytes(), len, alignment), len);
            if layout.checks_margins {
                column.fill_margins(FILLERS[buffer]);
            }
            with_word!(column, Word => {
                let words = column.values_mut::<Word>();
                if buffer == MAX_ARGS {
                    words.fill(sentinel as Word);
                } else if let Some(&last) = call.last() {
                    words.iter_mut().zip(call).for_each(|(word, &input)| *word = table[input as usize].args[buffer] as Word);
                    words[call.len()..].fill(table[last as usize].args[buffer] as Word);
                }
            })
        }
        caller.instance.call(&mut self.args, &mut self.results, len)
    }

    /// Calls the target, and fills in `got`. A result may really equal the first sentinel, so it counts as unwritten
    /// only if a second call leaves the second sentinel there too.
    #[allow(clippy::useless_conversion)]
    pub fn compute(
        &mut self,
        caller: &mut Caller,
        table: &[TableEntry],
        call: &[u32],
        layout: &mut BufferLayout,
    ) -> Result<()> {
        self.call(caller, table, call, layout, if layout.starts_as_nan { u64::MAX } else { SENTINELS[0] })?;
        let sentinels = SENTINELS.map(|sentinel| sentinel & u64::MAX >> (64 - 8 * self.results.kind().bytes()));
        self.got.clear();
        with_word!(self.results, Word => {
            self.got.extend(self.results.values::<Word>()[..call.len()].iter().map(|&word| Some(u64::from(word))))
        });
        if self.needs.may_skip && !layout.starts_as_nan && self.got.contains(&Some(sentinels[0])) {
            self.call(caller, table, call, layout, SENTINELS[1])?;
            for (slot, got) in self.got.iter_mut().enumerate() {
                got.take_if(|bits| [*bits, self.results.get(slot)] == sentinels);
            }
        }
        Ok(())
    }

    /// Finds a write by the last call to an array's margin or to a read-only argument. The text completes "it ...".
    #[allow(clippy::unnecessary_cast)]
    pub fn stray_write(&self, table: &[TableEntry], call: &[u32]) -> Option<(CallFindingKind, String)> {
        let names = ["the first argument's", "the second argument's", "the third argument's", "the results'"];
        let words = |buffer: usize, index: isize| format!("wrote at index {index} of {} array", names[buffer]);
        let mut columns = self.args.iter().enumerate().chain([(MAX_ARGS, &self.results)]);
        let outside = columns.find_map(|(buffer, column)| Some(words(buffer, column.stray_write(FILLERS[buffer])?)));
        let mut read_only =
            self.args.iter().enumerate().filter(|_| self.needs.array.is_some_and(|array| !array.may_change_inputs));
        let changed = read_only.find_map(|(buffer, column)| {
            let changed = with_word!(column, Word => {
                let is_changed = |(&word, &input): (&Word, &u32)| word != table[input as usize].args[buffer] as Word;
                column.values::<Word>().iter().zip(call).position(is_changed)
            });
            Some(words(buffer, changed? as isize))
        });
        outside
            .map(|cause| (CallFindingKind::OutOfBounds, cause))
            .or(changed.map(|cause| (CallFindingKind::InputChanged, cause)))
    }
}
