"""What one study says about each claim, from its tables and from what its estimators are."""

from genvsdisc.analysis.claims import burn_in, duels, networks
from genvsdisc.analysis.claims.rates import rates
from genvsdisc.analysis.claims.verdicts import Evidence
from genvsdisc.analysis.study import Analysis

_BY_THEORY = {
    "means": (duels.always_better, burn_in.plateaus, burn_in.onsets, burn_in.linf_constants, duels.thresholding),
    "networks": (networks.density, networks.degrees),
    "misspecified": (duels.overtaken,),
}


def evidence(analysis: Analysis) -> list[Evidence]:
    pieces = []
    for source in (*_BY_THEORY.get(analysis.traits.theory or "", ()), rates):
        for claim, verdict, text, *plain in source(analysis):
            pieces.append(Evidence(claim=claim, verdict=verdict, evidence=text))
            if any(plain):
                pieces[-1]["plain"] = plain[0]
    return pieces
