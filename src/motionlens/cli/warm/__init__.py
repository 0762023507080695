"""Warm processes, which import the libraries once for all the local jobs of a workflow.

    snakemake ─┬─ bash ── motionlens stage ...   the client, which stands for its job
               └─ server for data ─┬─ keeper ── job
                                   └─ server for models ── keeper ── job

The workflow starts the servers (`starting`). A rule's `motionlens stage` hands its arguments,
environment and streams to one of them (`client`), which forks (`server`). The fork keeps watch
over a fork of its own, which does the job (`keeper`). `libraries` has what the servers import.
A job that no server takes runs in its own process, as it does on a cluster.
"""
