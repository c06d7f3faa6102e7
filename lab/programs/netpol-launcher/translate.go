package main

import (
	"encoding/binary"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/google/nftables/xt"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

const (
	headerLength = unix.SizeofNlMsghdr + 4 // and nfgenmsg
	newRuleType  = unix.NFNL_SUBSYS_NFTABLES<<8 | unix.NFT_MSG_NEWRULE

	// From linux/netfilter/nfnetlink_queue.h.
	queueConfigType     = unix.NFNL_SUBSYS_QUEUE<<8 | 2
	queueMaskAttribute  = 4
	queueFlagsAttribute = 5
	queueConntrackFlag  = 2
)

var native = binary.NativeEndian

// hasQueueExpression tries the expression in a table that the same transaction deletes.
func hasQueueExpression() bool {
	connection := must(nftables.New())
	table := connection.AddTable(&nftables.Table{Name: "lab-probe", Family: nftables.TableFamilyINet})
	chain := connection.AddChain(&nftables.Chain{Name: "probe", Table: table})
	connection.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: []expr.Any{&expr.Queue{}}})
	connection.DelTable(table)
	return connection.Flush() == nil
}

// labelAcceptedConnections sets the conntrack label that the program's verdicts carry, and that the kernel ignores.
func labelAcceptedConnections() {
	label := make([]byte, 16)
	label[3] = 1 << 4 // bit 100, from the last byte
	connection := must(nftables.New())
	table := connection.AddTable(&nftables.Table{Name: "lab-labels", Family: nftables.TableFamilyINet})
	connection.FlushTable(table)
	hooks := map[string]*nftables.ChainHook{"input": nftables.ChainHookInput, "postrouting": nftables.ChainHookPostrouting}
	for name, hook := range hooks {
		afterVerdicts := nftables.ChainPriorityRef(1000)
		chain := connection.AddChain(&nftables.Chain{Name: name, Table: table, Type: nftables.ChainTypeFilter, Hooknum: hook, Priority: afterVerdicts})
		connection.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: []expr.Any{
			&expr.Immediate{Register: 1, Data: label},
			&expr.Ct{Register: 1, SourceRegister: true, Key: expr.CtKeyLABELS},
		}})
	}
	must(0, connection.Flush())
}

func needsTranslation(data []byte) bool {
	return len(data) >= headerLength && slices.Contains([]uint16{unix.NFNL_MSG_BATCH_BEGIN, queueConfigType}, native.Uint16(data[4:]))
}

func clearConntrackFlag(flags []byte) []byte {
	return binary.BigEndian.AppendUint32(nil, binary.BigEndian.Uint32(flags)&^queueConntrackFlag)
}

// mapAttributes applies transform to the data of each attribute of this type.
func mapAttributes(data []byte, attributeType uint16, transform func([]byte) []byte) []byte {
	attributes := must(netlink.UnmarshalAttributes(data))
	for index, attribute := range attributes {
		if attribute.Type&^netlink.Nested == attributeType {
			attributes[index] = netlink.Attribute{Type: attribute.Type, Data: transform(attribute.Data)}
		}
	}
	return must(netlink.MarshalAttributes(attributes))
}

// translateExpression replaces the queue expression with xtables' NFQUEUE target.
func translateExpression(data []byte) []byte {
	attributes := must(netlink.UnmarshalAttributes(data)) // the name, then the parameters
	if string(attributes[0].Data) != "queue\x00" {
		return data
	}
	var queue expr.Queue
	if err := expr.Unmarshal(unix.NFPROTO_INET, attributes[1].Data, &queue); err != nil {
		panic(err)
	}
	// struct xt_NFQ_info_v3, whose flags have the same values.
	info := xt.Unknown(must(binary.Append(nil, native, []uint16{queue.Num, 1, uint16(queue.Flag), 0})))
	return must(expr.Marshal(unix.NFPROTO_INET, &expr.Target{Name: "NFQUEUE", Rev: 3, Info: &info}))
}

func translateBatch(batch []byte) (translated []byte) {
	for len(batch) > 0 {
		message := batch[:native.Uint32(batch)]
		batch = batch[len(message):]
		attributes := message[headerLength:]
		switch native.Uint16(message[4:]) {
		case newRuleType:
			attributes = mapAttributes(attributes, unix.NFTA_RULE_EXPRESSIONS, func(list []byte) []byte {
				return mapAttributes(list, unix.NFTA_LIST_ELEM, translateExpression)
			})
		case queueConfigType:
			attributes = mapAttributes(attributes, queueMaskAttribute, clearConntrackFlag)
			attributes = mapAttributes(attributes, queueFlagsAttribute, clearConntrackFlag)
		}
		message = slices.Concat(message[:headerLength], attributes)
		native.PutUint32(message, uint32(len(message)))
		translated = append(translated, message...)
	}
	return translated
}
