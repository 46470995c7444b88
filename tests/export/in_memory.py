"""Running an exported query on a data frame, whose columns keep their types."""

import numpy as np
import pyarrow as pa

from syllog.export import loading
from syllog.rules import lower_rules


def sql_runner(rules, query, table, dialect):
    model = lower_rules(rules)

    def run(frame):
        columns = {x: pa.array(frame[x]) for x in model.inputs} or {"row": np.arange(len(frame))}
        with loading._connect(dialect) as database:
            rows = database.from_arrow(pa.table(columns))
            return loading._run(database, rows, query, table, dialect, len(model.outputs))

    return run
