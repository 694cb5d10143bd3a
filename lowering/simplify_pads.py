def simplify_pads(module):
    pass
