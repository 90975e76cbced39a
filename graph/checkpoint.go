package graph

// Checkpoints says where and how runs are saved.
type Checkpoints struct{}
