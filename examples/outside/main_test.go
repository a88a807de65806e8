package main

func Example() {
	main()
	// Output: [20 10 30 30 30 20 40]
}
