package hub

// SmolLM is the chat model that tests give to real servers. Sluice never fetches it.
var SmolLM = Model{
	Repo:     "HuggingFaceTB/SmolLM2-135M-Instruct",
	Revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
	files: []file{
		{"config.json", 861, "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a", "36293b6099200eb8aeb55ae2c01bca2ba46d80d0"},
		{"tokenizer.json", 2104556, "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c", "f922b1797f0c88e71addc8393787831f2477a4bd"},
		{"tokenizer_config.json", 3764, "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df", "8c7b22013909450429303ed10be4398bd63f5457"},
		{"model.safetensors", 269060552, "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c", ""},
	},
}
