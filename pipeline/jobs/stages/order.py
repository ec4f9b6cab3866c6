"""The order of a study's stages."""

from pipeline.jobs.engine.context import Context
from pipeline.jobs.stages.images import draw_images
from pipeline.jobs.stages.labels import describe_study, label_orbits
from pipeline.jobs.stages.models import train_models
from pipeline.jobs.stages.orbits import plan_sweeps, store_trajectories
from pipeline.jobs.stages.samples import make_samples


def run_stages(context: Context) -> None:
    study = context.study
    sweeps = plan_sweeps(study)
    describe_study(context, sweeps)
    label_entries = label_orbits(context, sweeps) if sweeps else []
    context.publish_stage()

    stored = [sweep for sweep, table in zip(sweeps, study.sweeps, strict=True) if table.trajectories]
    trajectories = store_trajectories(context, stored)
    if study.recordings:
        from pipeline.jobs.stages.recordings import classify_recordings

        classify_recordings(context)
    context.publish_stage()

    if study.has_samples:
        samples = make_samples(context, stored, trajectories, label_entries)
        pictures = draw_images(context, samples)
        context.publish_stage()
        if study.models:
            train_models(context, samples, pictures)
    if study.detector:
        from pipeline.jobs.stages.detector import train_detector

        train_detector(context)
