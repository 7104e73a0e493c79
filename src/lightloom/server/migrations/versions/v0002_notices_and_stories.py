"""Announced moves, tags of slices, what each fault hit, and events kept for each tenant apart."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("lightloom_slices", Column("stamp", Text, nullable=False, server_default="0"))
    op.add_column("lightloom_slices", Column("notice", Double))
    op.add_column("lightloom_slices", Column("move_reason", Text))
    op.add_column("lightloom_slices", Column("move_deadline", Double))
    op.add_column("lightloom_faults", Column("reason", Text))
    op.add_column("lightloom_faults", Column("hits", Text, nullable=False, server_default="[]"))
    op.add_column("lightloom_events", Column("actor", Text))
    op.add_column("lightloom_events", Column("host", Text))
    op.add_column("lightloom_events", Column("hits", Text, nullable=False, server_default="[]"))
    op.add_column(
        "lightloom_events", Column("kept_for", Text, nullable=False, server_default="operator")
    )
    op.execute("UPDATE lightloom_events SET kept_for = tenant WHERE tenant IS NOT NULL")
    op.drop_index("lightloom_events_by_tenant", "lightloom_events")
    op.create_index("lightloom_events_by_keeper", "lightloom_events", ["kept_for", "id"])
    op.create_table(
        "lightloom_evictions",
        Column("kept_for", Text, primary_key=True),
        Column("last_id", BigInteger, nullable=False),
    )
    # Whose events the first schema dropped is not known, so they count as everyone's.
    op.execute(
        "INSERT INTO lightloom_evictions SELECT '', COALESCE(MIN(id), 1) - 1 FROM lightloom_events"
    )
