package main

func timeDrivers() []target { return nil }
func timeMongoDB()          {}
