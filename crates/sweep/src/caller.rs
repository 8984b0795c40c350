//! Calling a target on blocks, timing it, and seeing whether it writes its results.

use crate::block::Block;
use crate::value::describe_input;
use lastbit_error::{Error, Result, message};
use lastbit_float::simd::Level;
use lastbit_float::{Args, Type, vectorised};
use lastbit_targets::{Column, Instance, Subject, with_word};
use std::ops::Range;
use std::time::{Duration, Instant};

/// Put in the results before a call, to see whether they are written. Neither is a likely result.
pub(crate) const POISONS: [u64; 2] = [0xd5a5_5a6b_d5a5_5a6b, 0x2a5a_a594_2a5a_a594];

/// One thread's instance of the target, with its buffers.
pub(crate) struct Caller<'a> {
    pub subject: &'a Subject<'a>,
    level: Level,
    pub instance: Box<dyn Instance + 'a>,
    args: Vec<Column>,
    pub results: Column,
    /// The slots of the last block that it left alone.
    pub unwritten: Vec<usize>,
    /// The time in the target, and the inputs that it was given.
    pub spent: (Duration, u64),
    calls: u64,
    is_remote: bool,
}

impl<'a> Caller<'a> {
    /// `block` is the most inputs in one call.
    pub fn new(subject: &'a Subject<'a>, block: usize, level: Level) -> Result<Caller<'a>> {
        let Subject { target, signature, .. } = subject;
        let column = |&kind: &Type| Column::new(kind, block);
        let (args, results) = (signature.args.iter().map(column).collect(), column(&Type::Float(signature.result)));
        Ok(Caller {
            subject,
            level,
            unwritten: Vec::new(),
            instance: target.instance()?,
            args,
            results,
            spent: Default::default(),
            calls: 0,
            is_remote: target.needs().is_remote,
        })
    }

    fn call(&mut self, block: &Block, poison: Option<u64>) -> Result<()> {
        let range = block.consecutive(self.args.len()).filter(|_| self.is_remote);
        if range.is_none() {
            block.fill(self.level, &mut self.args);
        }
        if let Some(poison) = poison {
            let results = &mut self.results;
            vectorised!(self.level, results.fill(0..block.len, poison));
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
            self.spent = (self.spent.0 + weight * start.elapsed(), self.spent.1 + u64::from(weight) * block.len as u64);
        }
        self.calls += 1;
        outcome
    }

    /// The slots among `slots` that hold `poison`.
    #[allow(clippy::unnecessary_cast)]
    fn holding(&self, poison: u64, slots: Range<usize>) -> Vec<usize> {
        with_word!(self.results, Word => {
            let words = self.results.values::<Word>();
            let some = &words[slots.clone()];
            let any = vectorised!(self.level, some.iter().fold(Word::MAX, |least, &word| least.min(word ^ poison as Word)) == 0);
            if any { slots.filter(|&slot| words[slot] == poison as Word).collect() } else { Vec::new() }
        })
    }

    /// Fills in `results` and `unwritten`. An error names the input.
    pub fn compute(&mut self, block: &Block) -> Result<()> {
        self.unwritten = self.call_watching_stores(block).map_err(|failure| {
            let (args, failure, place) = match self.isolate(block, |_| {}) {
                Some((args, failure)) => (args, failure, "at"),
                None => (block.args(0), failure, "in the block from"),
            };
            let Subject { function, signature, .. } = self.subject;
            let input = describe_input(function.arguments(), &signature.args, &args);
            failure.reworded(|failure| message!("it {} {} {}", failure, place, input))
        })?;
        Ok(())
    }

    /// Calls the target, and gives the slots that it left unwritten.
    fn call_watching_stores(&mut self, block: &Block) -> Result<Vec<usize>> {
        let may_skip = self.subject.target.needs().may_skip;
        self.call(block, may_skip.then_some(POISONS[0]))?;
        if !may_skip || self.holding(POISONS[0], block.slots.clone()).is_empty() {
            return Ok(Vec::new());
        }
        // A result that really is a poison comes back when the other poison was there.
        let held = |caller: &Self| POISONS.map(|poison| caller.holding(poison, block.slots.clone()));
        let first = held(self);
        self.call(block, Some(POISONS[1]))?;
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

    /// Calls the target on each input of a block alone, and gives the first that fails.
    pub fn isolate(&mut self, block: &Block, before: impl Fn(&Args)) -> Option<(Args, Error)> {
        let group = self.subject.target.needs().group;
        let slots = if self.is_remote { 0..0 } else { block.slots.clone() };
        slots.map(|slot| block.args(slot)).find_map(|args| {
            before(&args);
            Some((args, self.call(&Block::listed(vec![args], group), None).err()?))
        })
    }
}
