from .cells import value_at as value_at
from .cells import with_columns as with_columns
from .counterfactuals.cheapest import Counterfactual as Counterfactual
from .counterfactuals.cheapest import Counterfactuals as Counterfactuals
from .counterfactuals.cheapest import cheapest_changes as cheapest_changes
from .counterfactuals.suggestions import (
    suggest_rule_counterfactuals as suggest_rule_counterfactuals,
)
from .interventions.impacts import minimal_sufficient_explanation as minimal_sufficient_explanation
from .interventions.impacts import pruning_curve as pruning_curve
from .interventions.impacts import rule_impact_df as rule_impact_df
from .interventions.switching import Outcome as Outcome
from .interventions.switching import intervene as intervene
from .networks.posthoc import Report as Report
from .networks.posthoc import SoftLogitANDPosthocExplainer as SoftLogitANDPosthocExplainer
from .one_row.column_reasons import ColumnReasons as ColumnReasons
from .one_row.explanation import Contribution as Contribution
from .one_row.explanation import Explanation as Explanation
from .one_row.reason_wording import implications_behind as implications_behind
from .one_row.reasons import ReasonCoder as ReasonCoder
from .one_row.reasons import coder_for as coder_for
from .one_row.reasons import reason_codes as reason_codes
from .picture import PLAIN_TEXT as PLAIN_TEXT
from .picture import Picture as Picture
from .picture import clipped as clipped
from .scored_row import ColumnTests as ColumnTests
from .target import header_of as header_of
from .target import place_of as place_of
from .target import require_rules as require_rules
from .words import format_cell as format_cell
