"""Run several models on one data set or more, and report on them side by side."""

from argparse import ArgumentParser, Namespace

from recbole_stchgat.cli.settings import STUDY, declare_study, outcome, training_arguments


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--models",
        required=True,
        nargs="+",
        metavar="A,B,C",
        help="such as STCHGAT,small=STCHGAT,SRGNN+recipe+rerank,file.py:Class; "
        "the others are tested against the first",
    )
    declare_study(
        parser,
        "It goes to every model that has it, so --recipe=true and --rerank=true are for all that "
        "can take them. --MODEL.KEY=VALUE is for one model, and so is --MODEL.seeds=N. "
        "--dataset A,B compares on several data sets.",
    )


def execute(options: Namespace) -> tuple[str, int]:
    from recbole_stchgat.api import compare

    return outcome(compare(**training_arguments(options, "models", *STUDY)), options)
