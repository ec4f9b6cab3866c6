"""The order of a study's stages."""

from pipeline.jobs.context import Context
from pipeline.jobs.images import draw_images
from pipeline.jobs.labels import describe_study, label_orbits
from pipeline.jobs.models import train_models
from pipeline.jobs.orbits import plan_sweeps, store_trajectories
from pipeline.jobs.samples import make_samples


def run_stages(context: Context) -> None:
    study = context.study
    sweeps = plan_sweeps(study)
    describe_study(context, sweeps)
    label_entries = label_orbits(context, sweeps) if sweeps else []
    context.publish_stage()

    stored = [sweep for sweep, table in zip(sweeps, study.sweeps, strict=True) if table.trajectories]
    trajectories = store_trajectories(context, stored)
    if study.recordings:
        from pipeline.jobs.recordings import classify_recordings

        classify_recordings(context)
    context.publish_stage()

    if study.has_samples:
        samples = make_samples(context, stored, trajectories, label_entries)
        pictures = draw_images(context, samples)
        context.publish_stage()
        if study.models:
            train_models(context, samples, pictures)
    if study.detector:
        from pipeline.jobs.detector import train_detector

        train_detector(context)
