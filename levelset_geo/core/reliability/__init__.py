"""How far an estimate can be trusted, judged from the times of its fixes.

`residency` needs only the track. `heldout` and `area` fit it again on blocks of time (`refitting`), and
`predictive` ranges are isopleths grown (`offsets`) until they hold the blocks that were left out.
"""
