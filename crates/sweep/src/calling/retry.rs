//! Calling a target on a few given inputs: stored witnesses, and a fixed sample whose results fingerprint the target.

use super::call_id::RETRY_CALL;
use super::caller::Caller;
use crate::inputs::block::Block;
use crate::job::Job;
use crate::search::sampler::Sampler;
use crate::watch::Watch;
use lastbit_error::Result;
use lastbit_float::{Args, Random};

/// How many inputs each call for a fingerprint has.
const SAMPLE: usize = 2048;

/// Makes one call for each list of inputs, and gives the results. A result that was not written is None.
pub fn retry(job: &Job, calls: &[Vec<Args>], watch: &dyn Watch) -> Result<Vec<Vec<Option<u64>>>> {
    let needs = job.subject.target.needs();
    let mut caller = Caller::new(job.subject, needs.block.max(SAMPLE), job.level)?;
    watch.begin(None, None);
    let mut call = |inputs: &Vec<Args>| {
        let block = Block::listed(inputs.clone(), needs.group);
        if job.share.suspects.contains(&RETRY_CALL) {
            caller.isolate(&block, |args| watch.calling(0, RETRY_CALL, args));
        }
        watch.calling(0, RETRY_CALL, &inputs[0]);
        let computed = caller.compute(&block);
        watch.returned(0);
        computed.map(|()| (0..inputs.len()).map(|slot| caller.result(slot)).collect())
    };
    lastbit_targets::fenv::standard(|| calls.iter().map(&mut call).collect())
}

/// A digest of the results for a fixed sample of the inputs, in which all NaNs are alike. Locks record it, so neither
/// the sample nor the digest may change.
pub fn fingerprint(job: &Job, watch: &dyn Watch) -> Result<u64> {
    let sampler = Sampler::new(job.inputs);
    let random = &mut Random::new(0, 0);
    let format = job.subject.signature.result;
    let calls: Vec<Vec<Args>> = (0..4).map(|_| (0..SAMPLE).map(|_| sampler.draw(random)).collect()).collect();
    let results = retry(job, &calls, watch)?.into_iter().flatten();
    Ok(results.fold(0, |digest, bits| {
        Random::new(digest, bits.filter(|&bits| !format.value(bits).is_nan()).unwrap_or(u64::MAX)).bits()
    }))
}
