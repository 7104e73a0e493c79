"""The store's tables as they are now. Each change to them needs a migration."""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, MetaData, Table, Text

VERSION = "0003"
VERSION_TABLE = "lightloom_version"

metadata = MetaData()

header = Table(
    "lightloom_store",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("cluster", Text, nullable=False),
)
site = Table("lightloom_site", metadata, Column("document", Text, nullable=False))
slices = Table(
    "lightloom_slices",
    metadata,
    Column("tenant", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("generation", Integer, nullable=False),
    Column("reason", Text, nullable=False),
    Column("retiring", Text, nullable=False),
    Column("layout", Text, nullable=False),
    Column("stamp", Text, nullable=False, server_default="0"),
    Column("notice", Double),
    Column("move_reason", Text),
    Column("move_deadline", Double),
    Column("hindrance", Text),
)
faults = Table(
    "lightloom_faults",
    metadata,
    Column("id", Text, primary_key=True),
    Column("part", Text, nullable=False),
    Column("since", Double, nullable=False),
    Column("reason", Text),
    Column("hits", Text, nullable=False, server_default="[]"),
)
drains = Table(
    "lightloom_drains",
    metadata,
    Column("server", Text, primary_key=True),
    Column("owner", Text, primary_key=True),
)
holds = Table(
    "lightloom_holds",
    metadata,
    Column("host", Text, primary_key=True),
    Column("acted", Text, nullable=False),
    Column("document", Text, nullable=False),
)
predictors = Table(
    "lightloom_predictors",
    metadata,
    Column("name", Text, primary_key=True),
    Column("snapshot", Text, nullable=False),
)
events = Table(
    "lightloom_events",
    metadata,
    Column(
        "id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False
    ),
    Column("time", Double, nullable=False),
    Column("kind", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("tenant", Text),
    Column("generation", Integer),
    Column("reason", Text, nullable=False),
    Column("actor", Text),
    Column("host", Text),
    Column("hits", Text, nullable=False, server_default="[]"),
    Column("kept_for", Text, nullable=False, server_default="operator"),
    Column("number", BigInteger, nullable=False, server_default="0"),
    Index("lightloom_events_by_number", "kept_for", "number"),
)
evictions = Table(
    "lightloom_evictions",
    metadata,
    Column("kept_for", Text, primary_key=True),
    Column("last_id", BigInteger, nullable=False),
    Column("last_number", BigInteger, nullable=False, server_default="0"),
)
