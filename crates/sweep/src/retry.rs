//! Calling a target on a few given inputs: stored witnesses, and a fixed sample that tells one target from another.

use crate::block::Block;
use crate::caller::Caller;
use crate::engine::{Job, Watch};
use crate::search::draw::Sampler;
use lastbit_error::Result;
use lastbit_float::{Args, Random};

/// The number that these blocks go by.
pub(crate) const BLOCK: u64 = u64::MAX;
const SAMPLE: usize = 2048;

/// The results for each list of inputs, which is one call.
pub fn retry(job: &Job, calls: &[Vec<Args>], watch: &dyn Watch) -> Result<Vec<Vec<Option<u64>>>> {
    let needs = job.subject.target.needs();
    let mut caller = Caller::new(job.subject, needs.block.max(SAMPLE), job.level)?;
    watch.begin(None, None);
    let mut call = |inputs: &Vec<Args>| {
        let block = Block::listed(inputs.clone(), needs.group);
        if job.share.suspects.contains(&BLOCK) {
            caller.isolate(&block, |args| watch.calling(0, BLOCK, args));
        }
        watch.calling(0, BLOCK, &inputs[0]);
        let computed = caller.compute(&block);
        watch.returned(0);
        let result = |slot: usize| caller.unwritten.binary_search(&slot).is_err().then(|| caller.results.get(slot));
        computed.map(|()| (0..inputs.len()).map(result).collect())
    };
    lastbit_targets::fenv::standard(|| calls.iter().map(&mut call).collect())
}

/// A digest of the results for a sample of the inputs, which is the same in every run. Any NaN is as any other.
pub fn fingerprint(job: &Job, watch: &dyn Watch) -> Result<u64> {
    let (sampler, random, format) = (Sampler::new(job.inputs), &mut Random::new(0, 0), job.subject.signature.result);
    let calls: Vec<Vec<Args>> = (0..4).map(|_| (0..SAMPLE).map(|_| sampler.draw(random)).collect()).collect();
    let results = retry(job, &calls, watch)?.into_iter().flatten();
    Ok(results.fold(0, |digest, bits| {
        Random::new(digest, bits.filter(|&bits| !format.value(bits).is_nan()).unwrap_or(u64::MAX)).bits()
    }))
}
