"""Formats that are not read, known well enough to name them and say what to export instead."""

import re

from lightloom.errors import InputError

_HEAD_CHARACTERS = 8192
_JOB_TABLE = "export a CSV table with the columns submit, duration and chips"
_SACCT = "export the jobs with sacct --allusers --duplicates --parsable2"
_UNPACK = "unpack it, or pack the one file with gzip, xz or bzip2"

_TEXTS = [
    (re.compile(pattern, re.MULTILINE), what, remedy)
    for pattern, what, remedy in (
        (
            r"^\d\d/\d\d/\d{4} [\d:.]{8,15};[A-Za-z];[^;\n]*;(?:\w+[=:]|$)|^Job Id: \d"
            r'|"pbs_version"'
            r"|^Job [Ii][Dd] +(?:Name +User +Time Use|Username +Queue)",
            "the output of PBS or Torque",
            f"{_JOB_TABLE}, from qtime, resources_used.walltime and Resource_List.ngpus",
        ),
        (
            r'^"(?:JOB|EVENT|MBD)_[A-Z_2]+" +"\d|^Job <\d+[^>\n]*>, |^JOBID +USER +STAT '
            r'|^Accounting information about jobs|"COMMAND" *: *"b(?:jobs|acct|hist)"',
            "the output of LSF",
            f"{_JOB_TABLE}, from the submit_time, run_time and GPU count of bjobs -a -o",
        ),
        (
            r"^(?:[^:\n]*:){5}\d+:[^:\n]*:-?\d+(?::\d+){3}(?::[^:\n]*){20}|^={20,}\nqname "
            r'|^job-ID +prior |^\{"job_number":',
            "the output of Grid Engine (SGE)",
            f"{_JOB_TABLE}, from submission_time, ru_wallclock and slots",
        ),
        (r"^JobId=\d+ \w+=", "the output of scontrol or a Slurm completion log", _SACCT),
        (r"^ *JOBID +PARTITION +NAME +USER +ST ", "the output of Slurm's squeue", _SACCT),
        (r"\A\s*(?:<\?xml|<rpc-reply)", "XML", "save the plain text, or a CSV table"),
        (r"^# TYPE \w+ (?:gauge|counter|untyped)$", "Prometheus's text", "export a CSV table"),
        (
            r"^[\w:/-]*component\[name=[^\]\n]*\]\S*: |^update: *\{$",
            "gnmic's flat or prototext output",
            "run gnmic with --format json",
        ),
        (r"^Ch: Channel, N/A: ", "the text of EOS's transceiver dom", "add | json to the command"),
        (
            r"^[ \t]*Controller State: ",
            "the output of IOS XR's show controllers optics",
            "collect OpenConfig's components with gnmic",
        ),
    )
]
_ARCHIVES = [
    (re.compile(pattern, re.DOTALL), what)
    for pattern, what in (
        (rb"\x28\xb5\x2f\xfd", "zstd data"),
        (rb"\x04\x22\x4d\x18", "LZ4 data"),
        (rb"7z\xbc\xaf\x27\x1c", "a 7z archive"),
        (rb".{257}ustar(?:\0|  \0)", "a tar archive"),
    )
]


def refuse_foreign_text(text: str, where: object) -> None:
    """Refuse text that starts as one of these formats does."""
    head = text[:_HEAD_CHARACTERS]
    for pattern, what, remedy in _TEXTS:
        if pattern.search(head):
            raise InputError(f"{where}: this is {what}, which is not read; {remedy}")


def refuse_foreign_archive(content: bytes, where: object) -> None:
    """Refuse a file that is packed in one of these ways."""
    for pattern, what in _ARCHIVES:
        if pattern.match(content):
            raise InputError(f"{where}: this is {what}, which is not read; {_UNPACK}")
