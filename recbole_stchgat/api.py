"""The library's functions. Each command of `stchgat` is one call of these, or of `Recommender`.

They import torch and pandas only once their arguments have been accepted, so that a mistake is
refused at once.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.errors import UserError, check_count, explaining_permissions
from recbole_stchgat.experiments.ablation import Variants, ablation
from recbole_stchgat.experiments.comparison import comparison, dataset_names, scoped
from recbole_stchgat.experiments.entries import Experiment
from recbole_stchgat.experiments.outcomes import Report
from recbole_stchgat.experiments.plan import Plan
from recbole_stchgat.models.registry import DEFAULT_MODEL
from recbole_stchgat.server.options import ServerOptions
from recbole_stchgat.settings.files import Files, as_paths, read_files
from recbole_stchgat.storage.dataset_names import BUILT_IN, DEFAULT_DATASET, new_dataset_folder
from recbole_stchgat.training.output import check_output_dir
from recbole_stchgat.training.spec import RunSpec, training_settings

if TYPE_CHECKING:
    from recbole_stchgat.updating.recommender import Recommender
    from recbole_stchgat.updating.report import UpdateReport

logger = logging.getLogger(__name__)
Folder = str | PathLike[str]


@explaining_permissions()
def fit(
    clicks: Any,
    model: str | type = DEFAULT_MODEL,
    *,
    catalogue: Any = None,
    preset: str | None = None,
    config_files: Files = (),
    **options: Any,
) -> "Recommender":
    """Train a model on all of a click log, in memory. Nothing is written to disk.

    The latest sessions are first held out for validation, and the final model learns from them too.

    Args:
        clicks: a pandas or Polars DataFrame, an Arrow table, or the path of a log.
        model: a model's name, or a class of your own.
        catalogue: a table or file with a row of attributes for each item.
        preset: "paper" for STC-HGAT as published.
        config_files: YAML files of settings.
        **options: any setting, such as `epochs=2`, and any option for reading a log, such as
            `item_column="sku"`. The model remembers the latter for the logs that it is given later.

    Returns:
        A `Recommender` that is ready to use.

    Raises:
        UserError: if the log cannot be read or is too small, or an option is refused.

    Example::

        recommender = fit(pd.read_csv("clicks.csv"), epochs=2)
        recommender.recommend(["a", "b"], k=5)
    """
    log_fields = {field.name for field in fields(LogOptions)}
    reading = {key: options.pop(key) for key in log_fields & options.keys()}
    settings = training_settings(model, preset, config_files, options)
    if settings.data.test_days is not None:
        raise UserError("fit has no test period. Leave out `test_days`, or use prepare and run.")
    reading = settings.data.log_options() | reading
    from recbole_stchgat.data.preparation import all_sessions, with_catalogue
    from recbole_stchgat.training.fit import fit_model
    from recbole_stchgat.updating.recommender import Recommender

    split, summary = all_sessions(clicks, LogOptions(**reading), settings.data.min_item_clicks)
    catalogue = settings.data.catalogue if catalogue is None else catalogue
    split = with_catalogue(replace(split, log_options=reading), catalogue, summary)
    logger.info("\n".join(summary))
    return Recommender(fit_model(split.ids_alone() if settings.data.ids_only else split, settings))


@explaining_permissions()
def prepare(
    log: Any,
    name: str,
    *,
    catalogue: Any = None,
    data_path: Folder = "dataset",
    test_days: float | None = None,
    test_log: Any = None,
    valid_log: Any = None,
    min_item_clicks: int | None = None,
    protocol: str | None = None,
    latest_share: float | None = None,
    overwrite: bool = False,
    **log_options: Any,
) -> str:
    """Make a data set from a click log, with a training and a test period.

    Args:
        log: a DataFrame or Arrow table, or one or more paths of files, folders or archives.
        name: what `run` and the experiments will call the data set.
        catalogue: a table or file with a row of attributes for each item.
        data_path: the folder that holds the data sets.
        test_days: this many last days are test. By default the cut suits the log's span.
        test_log: a later log, which is test.
        valid_log: with `test_log`, a log that is validation in place of the latest sessions.
        min_item_clicks: items with fewer training clicks are dropped.
        protocol: "leak-free", or "benchmark" for the preparation that most papers use.
        latest_share: with "benchmark", keep only this share of training.
        overwrite: replace a data set of the same name.
        **log_options: how to read the log, such as `item_column="sku"`.

    Returns:
        A summary of what was read, what was dropped, and where the cut is.

    Raises:
        UserError: if the log is unreadable or ambiguous, or the data set exists or is in use.

    Example::

        print(prepare("clicks.csv", "shop", test_days=1))
    """
    reading = LogOptions().updated(log_options)
    with new_dataset_folder(Path(data_path), name, [log, valid_log, test_log], overwrite) as folder:
        from recbole_stchgat.data.preparation import prepare_split, with_catalogue
        from recbole_stchgat.storage.prepared import save_split

        split, summary = prepare_split(
            log,
            reading,
            name=name,
            test_days=test_days,
            test_log=test_log,
            valid_log=valid_log,
            min_item_clicks=min_item_clicks,
            protocol=protocol,
            latest_share=latest_share,
        )
        split = with_catalogue(replace(split, log_options=log_options), catalogue, summary)
        save_split(folder, split, summary)
    if name in BUILT_IN:
        summary.append(f"In this data path, it stands in for the built-in {name}.")
    return "\n".join([*summary, f"Saved in {folder}."])


@explaining_permissions()
def run(
    dataset: str = DEFAULT_DATASET,
    model: str | type = DEFAULT_MODEL,
    *,
    preset: str | None = None,
    config_files: Files = (),
    config_dict: Mapping[str, Any] | None = None,
    catalogue: Folder | None = None,
    output: Folder | None = None,
    stage: str = "test",
    overwrite: bool = False,
) -> dict[str, Any]:
    """Train and evaluate a model on a data set, and store the model and its figures.

    If `output` holds an unfinished run with the same settings and data, that run is resumed.

    Args:
        dataset: a built-in data set, or one that `prepare` made.
        model: a model's name, or a class of your own.
        preset: "paper" for STC-HGAT as published.
        config_files: YAML files of settings.
        config_dict: settings, which override those of the files.
        catalogue: a file of item attributes, in place of the data set's own.
        output: the run's folder. By default it is a new one under runs/.
        stage: "valid" stops after validation, "test" scores test, and "deploy" learns from it.
        overwrite: replace the run that `output` holds.

    Returns:
        What the run's result.json holds.

    Raises:
        UserError: if a setting is refused, or the folder holds another run or is in use.

    Example::

        run("diginetica", config_dict={"seed": 7}, output="out")["test"]["hit@20"]
    """
    given = dict(config_dict or {}) | ({} if catalogue is None else {"catalogue": catalogue})
    settings = training_settings(model, preset, config_files, given)
    spec = RunSpec.checked(dataset, settings, stage)
    folder = None if output is None else Path(output)
    if folder is not None:
        check_output_dir(folder, overwrite)
    from recbole_stchgat.training.run import execute_run

    return execute_run(spec, folder, overwrite)


@explaining_permissions()
def update(
    folder: Folder,
    clicks: Any = None,
    *,
    output: Folder,
    events: Folder | bool | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    use_gpu: bool = False,
    model: str | type | None = None,
    **options: Any,
) -> "UpdateReport":
    """Go on training a saved model, and write the result in one step.

    Args:
        folder: the model. `use_gpu` and `model` are as for `Recommender.load`.
        clicks: a newer log.
        output: where the result goes. It may be `folder`, from which a server then takes it up.
        events: in place of `clicks`, a server's event log: a path, a URL or True for the default.
        overwrite: replace another model in `output`.
        threads: CPU threads, in place of torch's choice.
        **options: as for `Recommender.update`, which also says what is returned.

    Raises:
        UserError: if the model or the log cannot be read, or `output` is taken or in use.

    Example::

        print(update("model", "yesterday.csv", output="model"))
    """
    if clicks is not None and events:
        raise UserError("Give either newer clicks or `events`, not both.")
    if clicks is None and not events and options.get("catalogue") is None:
        raise UserError("Give a newer log, or `events`, or a `catalogue`.")
    from recbole_stchgat.models.hardware import using_threads
    from recbole_stchgat.serving.journal import default_event_log
    from recbole_stchgat.storage.models import SavedModel, model_folder, replacing_model
    from recbole_stchgat.updating.recommender import Recommender

    source, target = Path(folder), Path(output)
    is_in_place = model_folder(source).resolve() == model_folder(target).resolve()
    # Locked from before the reading, or of two updates at once the first would be lost.
    with (
        replacing_model(target, overwrite or is_in_place, "output") as place,
        using_threads(threads),
    ):
        recommender = Recommender.load(source, use_gpu=use_gpu, model=model)
        address = None if isinstance(events, bool) else events
        if events:
            report = recommender.update_from_server(source, address, **options)
        else:
            report = recommender.update([] if clicks is None else clicks, **options)
        if events or default_event_log(source).exists():
            recommender.take_changes(source, address)
        SavedModel.of(recommender.trained).write(place)
    return report


@explaining_permissions()
def serve(folder: Folder, **options: Any) -> None:
    """Serve a saved model over HTTP until the process is told to stop. docs/serving.md has more.

    Args:
        **options: `host`, `port`, `workers`, `events`, `keep_events`, `token`, `allow`, `deny`,
            `exact` and `model`, as for `stchgat serve`.

    Raises:
        UserError: if the model cannot be read, or the address is taken or needs a token.

    Example::

        serve("model", port=8080)
    """
    checked = ServerOptions(Path(folder), **options)
    if missing := [
        name for name in ("fastapi", "uvicorn", "prometheus_client") if not find_spec(name)
    ]:
        raise UserError(
            f"Serving needs {missing[0]}. In the project's folder: pip install '.[serve]'"
        )
    from recbole_stchgat.server.processes import run_server

    run_server(checked)


@explaining_permissions()
def compare(
    dataset: str | Sequence[str],
    models: str | Sequence[str | type],
    *,
    output: Folder,
    seeds: int = 1,
    stage: str = "test",
    preset: str | None = None,
    config_files: Files = (),
    config_dict: Mapping[str, Any] | None = None,
    jobs: int = 1,
    finished_only: bool = False,
) -> Report:
    """Run several models on one data set or more, and report on them side by side.

    Runs that `output` already holds are reused. One that fails is listed, and the others go on.

    Args:
        dataset: as for `run`, or several; `preset` and `config_files` are as there too.
        models: names such as "SRGNN+recipe", named variants such as "small=SRGNN", or classes. The
            others are tested against the first.
        output: the folder for the runs and the report.
        seeds: the number of runs for each model.
        stage: "valid" never scores test.
        config_dict: a setting goes to every model that has it, and "MODEL.KEY" to that one alone.
        jobs: the number of runs at once.
        finished_only: run nothing, and report on what has finished.

    Raises:
        UserError: if a model or setting is refused, the folder is in use, or no run finishes.

    Example::

        compare("ml-100k", ["STCHGAT", "STAN"], output="study").to_frame()
    """
    given = dict(config_dict or {})
    settings: dict[str, Any] = {}
    for file in as_paths(config_files):
        settings |= scoped(read_files(file), overridden=given)
    studies = [
        comparison(
            Experiment(name, stage, preset, settings | given), models, check_count("seeds", seeds)
        )
        for name in dataset_names(dataset)
    ]
    from recbole_stchgat.experiments.study import run_studies

    return run_studies("comparison", studies, Path(output), jobs, finished_only)


@explaining_permissions()
def ablate(
    dataset: str,
    model: str | type = DEFAULT_MODEL,
    *,
    output: Folder,
    variants: Variants | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    seeds: int = 1,
    stage: str = "test",
    preset: str | None = None,
    config_files: Files = (),
    config_dict: Mapping[str, Any] | None = None,
    jobs: int = 1,
    finished_only: bool = False,
) -> Report:
    """Measure what each part of a model is worth, and sweep some of its settings.

    Args:
        variants: each row's name, with the settings that it changes. Without any, STC-HGAT has the
            variants and sweeps of properties/ablation.yaml.
        sweep: each setting to vary, with its values; {} for none. The rest are as for `compare`.

    Raises:
        UserError: as `compare` does.

    Example::

        ablate("ml-100k", output="study", sweep={"max_window": [1, 3]}, stage="valid")
    """
    experiment = Experiment(
        dataset, stage, preset, {**read_files(config_files), **(config_dict or {})}
    )
    entries = ablation(experiment, check_count("seeds", seeds), sweep, model, variants)
    from recbole_stchgat.experiments.study import run_study

    return run_study("ablation", entries, Path(output), jobs, finished_only)


@explaining_permissions()
def tune(
    dataset: str,
    model: str | type = DEFAULT_MODEL,
    *,
    output: Folder,
    params_file: Folder | None = None,
    algo: str = "bayes",
    max_evals: int | None = None,
    stage: str = "test",
    preset: str | None = None,
    config_files: Files = (),
    config_dict: Mapping[str, Any] | None = None,
) -> Report:
    """Search for a model's best settings on validation, and score test once with the winner.

    Args:
        params_file: the space, in RecBole's format. By default it is the model's own.
        algo: "bayes", "random" or "exhaustive".
        max_evals: the number of trials. By default it is 20, or a whole grid.
        config_dict: settings that stay fixed. The rest are as for `run` and `compare`.

    Returns:
        A `Report`, whose `best_settings` and `best_result` are the winner's.

    Raises:
        UserError: if the space is malformed or has a setting with no effect, or every trial fails.

    Example::

        best = tune("ml-100k", "STAN", output="study", max_evals=5).best_settings
    """
    experiment = Experiment(
        dataset, stage, preset, {**read_files(config_files), **(config_dict or {})}
    )
    spec, space = experiment.run_of(model, {}), None if params_file is None else Path(params_file)
    from recbole_stchgat.storage.datasets import load_split

    split = load_split(spec.dataset, spec.settings.data)
    plan = Plan.checked(spec, space, algo, max_evals, split.train.has_times)
    from recbole_stchgat.experiments.tuning import run_tuning

    return run_tuning(plan, split, Path(output))
