"""Owners of drains."""

from alembic import op
from sqlalchemy import Column, Text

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
