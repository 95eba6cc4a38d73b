// Package bytesize prints sizes as MongoDB means them: 1 MB is 1,048,576 bytes.
package bytesize

import "fmt"

// Format prints a size to four digits, such as "1.5 MB".
func Format(n int64) string {
	size, units := float64(n), []string{"B", "KB", "MB", "GB", "TB", "PB", "EB"}
	for ; size >= 1024; size /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%.4g %s", size, units[0])
}
