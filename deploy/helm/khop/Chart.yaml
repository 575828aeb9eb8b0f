apiVersion: v2
name: khop
description: A tracker, the servers of one graph, and a training job
type: application
# The chart's own version. The images decide khop's.
version: 0.1.0
# Pods know their ordinals from labels.
kubeVersion: ">=1.28.0-0"
