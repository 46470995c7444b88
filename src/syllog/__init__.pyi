from .errors import SyllogError as SyllogError
from .errors import SyllogWarning as SyllogWarning
from .explain import SoftLogitANDPosthocExplainer as SoftLogitANDPosthocExplainer
from .explain import minimal_sufficient_explanation as minimal_sufficient_explanation
from .explain import rule_impact_df as rule_impact_df
from .explain import suggest_rule_counterfactuals as suggest_rule_counterfactuals
from .files import read_table as read_table
from .induce.estimator import ZeroShotRuleClassifier as ZeroShotRuleClassifier
from .learn import RuleClassifier as RuleClassifier
from .learn import RuleRegressor as RuleRegressor
from .learn import RuleSurvival as RuleSurvival
from .learn import ScorecardClassifier as ScorecardClassifier
from .nn import HierarchicalMoE as HierarchicalMoE
from .nn import NeuralRuleClassifier as NeuralRuleClassifier
from .nn import NeuralRuleRegressor as NeuralRuleRegressor
from .nn import NousFamilies as NousFamilies
from .nn import NousNet as NousNet
from .nn import SegmentMoE as SegmentMoE
from .nn import SoftLogicInteraction as SoftLogicInteraction
from .nn import SoftLogitAND as SoftLogitAND
from .report import fit_with_report as fit_with_report
from .report import write_report as write_report
from .review import choose_threshold as choose_threshold
from .review import diff as diff
from .review import fit_with_threshold as fit_with_threshold
from .rules import RuleSet as RuleSet

__version__: str
