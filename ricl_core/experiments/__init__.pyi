from .jobs import Job as Job
from .linear_jobs import describe_run as describe_run
from .parameters import (
    Count as Count,
    Counts as Counts,
    Location as Location,
    Parameters as Parameters,
    Real as Real,
    Reals as Reals,
)
from .published import TABLE_1 as TABLE_1, table_a1 as table_a1
from .records import as_table as as_table, load_records as load_records
from .store import Store as Store
from .study_jobs import StudyJob as StudyJob
from .sweep import run_sweep as run_sweep
from .synthetic import (
    DemonstrationsSweep as DemonstrationsSweep,
    DepthSweep as DepthSweep,
    GridSweep as GridSweep,
    LinearParameters as LinearParameters,
    SyntheticSweep as SyntheticSweep,
    TasksSweep as TasksSweep,
)
from .tables import (
    curves_of as curves_of,
    export as export,
    labels_of as labels_of,
    readable as readable,
    spread as spread,
    summarise as summarise,
    title_of as title_of,
    with_bayes as with_bayes,
    write_csv as write_csv,
)
