//! Calling a target on blocks, timing it, and seeing whether it writes its results.

use crate::inputs::block::Block;
use crate::inputs::value::named_arguments;
use lastbit_error::{Error, Result, message};
use lastbit_float::simd::Level;
use lastbit_float::{Args, Type, vectorised};
use lastbit_schema::text::describe_input;
use lastbit_targets::{Column, Instance, Subject, with_word};
use std::ops::Range;
use std::time::{Duration, Instant};

/// Put into the results before a call, to see whether they are written. Neither is a likely result.
pub(crate) const SENTINELS: [u64; 2] = [0xd5a5_5a6b_d5a5_5a6b, 0x2a5a_a594_2a5a_a594];

/// The time spent in a target, and how many inputs it was given in that time.
#[derive(Clone, Copy, Default)]
pub(crate) struct Timing {
    pub time: Duration,
    pub inputs: u64,
}

/// One thread's instance of the target, with its buffers.
pub(crate) struct Caller<'a> {
    pub subject: &'a Subject<'a>,
    level: Level,
    pub instance: Box<dyn Instance + 'a>,
    args: Vec<Column>,
    pub results: Column,
    /// The slots of the last block for which it wrote no result, in order.
    pub unwritten: Vec<usize>,
    pub timing: Timing,
    calls: u64,
    /// Whether it runs on a device or in another process, where each call is slow.
    is_remote: bool,
}

impl<'a> Caller<'a> {
    /// `block` is the most inputs in one call.
    pub fn new(subject: &'a Subject<'a>, block: usize, level: Level) -> Result<Caller<'a>> {
        let Subject { target, signature, .. } = subject;
        let column = |&kind: &Type| Column::new(kind, block);
        let args = signature.args.iter().map(column).collect();
        let results = column(&Type::Float(signature.result));
        Ok(Caller {
            subject,
            level,
            unwritten: Vec::new(),
            instance: target.instance()?,
            args,
            results,
            timing: Default::default(),
            calls: 0,
            is_remote: target.needs().is_remote,
        })
    }

    /// The last block's result in one slot, if the target wrote one.
    pub fn result(&self, slot: usize) -> Option<u64> {
        self.unwritten.binary_search(&slot).is_err().then(|| self.results.get(slot))
    }

    /// Makes one call, after filling the results with `sentinel` if there is one.
    fn call(&mut self, block: &Block, sentinel: Option<u64>) -> Result<()> {
        // A remote target may be able to generate consecutive inputs itself, which saves sending them.
        let range = block.consecutive(self.args.len()).filter(|_| self.is_remote);
        if range.is_none() {
            block.fill(self.level, &mut self.args);
        }
        if let Some(sentinel) = sentinel {
            let results = &mut self.results;
            vectorised!(self.level, results.fill(0..block.len, sentinel));
        }
        // Reading the clock costs as much as judging a hundred results, so a long sweep times a sample of its calls.
        let start = (self.calls < 1000 || self.calls.is_multiple_of(7)).then(Instant::now);
        let outcome = range
            .as_ref()
            .and_then(|range| self.instance.call_range(range, &mut self.results, block.len))
            .unwrap_or_else(|| {
                range.inspect(|_| block.fill(self.level, &mut self.args));
                self.instance.call(&mut self.args, &mut self.results, block.len)
            });
        if let Some(start) = start {
            let weight = if self.calls < 1000 { 1 } else { 7 };
            self.timing.time += weight * start.elapsed();
            self.timing.inputs += u64::from(weight) * block.len as u64;
        }
        self.calls += 1;
        outcome
    }

    /// The slots among `slots` that hold `sentinel`.
    #[allow(clippy::unnecessary_cast)]
    fn holding(&self, sentinel: u64, slots: Range<usize>) -> Vec<usize> {
        with_word!(self.results, Word => {
            let words = self.results.values::<Word>();
            let some = &words[slots.clone()];
            let any = vectorised!(self.level, some.iter().fold(Word::MAX, |least, &word| least.min(word ^ sentinel as Word)) == 0);
            if any { slots.filter(|&slot| words[slot] == sentinel as Word).collect() } else { Vec::new() }
        })
    }

    /// Calls the target on a block, and fills in `results` and `unwritten`. An error names the input that caused it.
    pub fn compute(&mut self, block: &Block) -> Result<()> {
        self.unwritten = self.call_watching_stores(block).map_err(|failure| {
            let (args, failure, place) = match self.isolate(block, |_| {}) {
                Some((args, failure)) => (args, failure, "at"),
                None => (block.args(0), failure, "in the block from"),
            };
            let Subject { function, signature, .. } = self.subject;
            let input = describe_input(&named_arguments(function, signature), args);
            failure.reworded(|failure| message!("it {} {} {}", failure, place, input))
        })?;
        Ok(())
    }

    /// Calls the target, and gives the slots that it left unwritten.
    fn call_watching_stores(&mut self, block: &Block) -> Result<Vec<usize>> {
        let may_skip = self.subject.target.needs().may_skip;
        self.call(block, may_skip.then_some(SENTINELS[0]))?;
        if !may_skip || self.holding(SENTINELS[0], block.slots.clone()).is_empty() {
            return Ok(Vec::new());
        }
        // A result may really equal a sentinel. So the call is repeated with the other sentinel, and a slot counts as
        // unwritten if it holds a sentinel only after the call that was pre-filled with that sentinel.
        let held = |caller: &Self| SENTINELS.map(|sentinel| caller.holding(sentinel, block.slots.clone()));
        let first = held(self);
        self.call(block, Some(SENTINELS[1]))?;
        let second = held(self);
        let only_in = |some: &[usize], others: &[usize], slot: &usize| {
            some.binary_search(slot).is_ok() && others.binary_search(slot).is_err()
        };
        Ok(block
            .slots
            .clone()
            .filter(|slot| only_in(&first[0], &second[0], slot) || only_in(&second[1], &first[1], slot))
            .collect())
    }

    /// Calls the target on each input of a block alone, and gives the first that fails. `before` is called ahead of
    /// each input. It does nothing for a remote target.
    pub fn isolate(&mut self, block: &Block, before: impl Fn(&Args)) -> Option<(Args, Error)> {
        let group = self.subject.target.needs().group;
        let slots = if self.is_remote { 0..0 } else { block.slots.clone() };
        slots.map(|slot| block.args(slot)).find_map(|args| {
            before(&args);
            Some((args, self.call(&Block::listed(vec![args], group), None).err()?))
        })
    }
}
