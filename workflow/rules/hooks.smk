# A progress bar on a terminal, and at the end the warnings, the errors and where to start reading.
onstart:
    planner.session.begin()


onsuccess:
    planner.session.sum_up()


onerror:
    planner.session.sum_up()


report: "../report/workflow.rst"
