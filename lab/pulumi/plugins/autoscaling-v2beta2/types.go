// Package v2beta2 lets the Kubernetes provider link against current k8s.io modules, which have dropped this API
// version. One of the provider's libraries names it in a type switch. No supported cluster serves it.
package v2beta2

import v2 "k8s.io/api/autoscaling/v2"

type (
	HorizontalPodAutoscaler struct{ v2.HorizontalPodAutoscaler }
	MetricSpec              = v2.MetricSpec
)
