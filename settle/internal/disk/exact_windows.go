package disk

import "os"

func (d *windowsDir) Link(oldName, newName string) error {
	return PathError("link", newName, os.Link(d.abs(oldName), d.abs(newName)))
}
