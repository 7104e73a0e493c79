"""Owners of drains, holds, the site, what hinders a slice, and tenants' own numbers for events."""

from alembic import op
from sqlalchemy import BigInteger, Column, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    # SQLite cannot change a primary key.
    drained = op.get_bind().exec_driver_sql("SELECT server FROM lightloom_drains").scalars().all()
    op.drop_table("lightloom_drains")
    drains = op.create_table(
        "lightloom_drains",
        Column("server", Text, primary_key=True),
        Column("owner", Text, primary_key=True),
    )
    op.bulk_insert(drains, [{"server": server, "owner": "operator"} for server in drained])
    op.create_table("lightloom_site", Column("document", Text, nullable=False))
    op.create_table(
        "lightloom_holds",
        Column("host", Text, primary_key=True),
        Column("acted", Text, nullable=False),
        Column("document", Text, nullable=False),
    )
    op.add_column("lightloom_slices", Column("hindrance", Text))
    # Numbers go on from the ids that tenants have seen, so that their cursors stay good.
    for table, new, old in (("events", "number", "id"), ("evictions", "last_number", "last_id")):
        op.add_column(
            f"lightloom_{table}", Column(new, BigInteger, nullable=False, server_default="0")
        )
        op.execute(f"UPDATE lightloom_{table} SET {new} = {old}")
    op.drop_index("lightloom_events_by_keeper", "lightloom_events")
    op.create_index("lightloom_events_by_number", "lightloom_events", ["kept_for", "number"])
